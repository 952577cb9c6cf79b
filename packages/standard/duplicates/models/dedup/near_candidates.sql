{{ config(materialized='external', allow_empty=true) }}

{% if var('near_threshold') is none %}
select '' as one, '' as other
where false
{% else %}
{% set bands = whole_var('minhash_bands', 1, var('minhash_permutations')) if var('minhash_bands') else 0 %}
{% set buckets %}lsh_bands(signature, {{ number_var('near_threshold', 0.05, 1) }}, {{ bands }}){% endset %}

{{ candidate_pairs(ref('signatures'), 'text_hash', buckets) }}
{% endif %}
