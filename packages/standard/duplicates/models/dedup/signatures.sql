{{ config(materialized='external') }}

{% set size, unit = shingle_vars() %}
{% set permutations = whole_var('minhash_permutations', 2) %}

select
    doc_id,
    id,
    md5(text) as text_hash,
    {{ record_hash() }} as record_hash,
    minhash_signature(compared_text, {{ size }}, {{ permutations }}, 1, {{ unit }}) as signature
from {{ ref('dedup_input') }}
