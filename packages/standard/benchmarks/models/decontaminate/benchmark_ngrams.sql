{{ config(
    materialized='fitted',
    trainer='index_ngrams',
    arguments={'words': whole_var('contamination_words', 1)},
) }}

{% for table in sources('held_out') %}
select
    {{ 'file' if table.name == 'benchmarks' else sql_string(table.name) }} as benchmark,
    coalesce(id, json_extract_string(meta, '$.task_id'), file || ':' || record) as item,
    text,
    meta
from {{ table }}
{{ 'union all' if not loop.last }}
{% endfor %}
