-- Your own stage: select, chunk or rewrite documents here, or add columns, which the export will have too.
-- All that follows reads only this model. To call a Python UDF, set materialized='external' in a config().
select *{{ with_path_header() }}
from {{ ref('deduped') }}
