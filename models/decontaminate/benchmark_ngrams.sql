{{ config(
    materialized='fitted',
    trainer='index_ngrams',
    arguments={'words': number_var('contamination_words', 1)},
) }}

{% for table in sources('held_out') %}
select
    case when source = 'benchmarks' then file else source end as benchmark,
    coalesce(id, json_extract_string(meta, '$.task_id'), file || ':' || record) as item,
    text,
    meta
from {{ table }}
{{ 'union all' if not loop.last }}
{% endfor %}
