{{ config(
    materialized='fitted',
    trainer='index_ngrams',
    arguments={'words': number_var('contamination_words', 1)},
) }}

{% for table in sources('held_out') %}
select coalesce(id, file || ':' || record) as item, text
from {{ table }}
{{ 'union all' if not loop.last }}
{% endfor %}
