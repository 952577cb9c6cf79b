{{ config(materialized='external', allow_empty=true) }}

{{ find_benchmark_items(ref('deduped'), ref('benchmark_ngrams')) }}

{% for table in sources('held_out') if row_count(table) != 0 %}{% else %}
{{ log('Decontamination does nothing, since no benchmark is set. Name test sets in the var `benchmarks`.', info=true) }}
limit 0
{% endfor %}
