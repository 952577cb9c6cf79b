-- Your own stage: select, chunk or rewrite documents here, or add columns, which the export will have too.
-- All that follows reads only this model. To call a Python UDF, set materialized='external' in a config().
select *
{%- if var('keep_together') %}
    -- Where a repository's files follow each other, each starts with its path.
    replace (concat('File: ', {{ var('code_path') }}, chr(10), text) as text)
{%- endif %}
from {{ ref('deduped') }}
