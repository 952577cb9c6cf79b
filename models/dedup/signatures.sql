{{ config(materialized='external') }}

select
    doc_id,
    id,
    md5(text) as text_hash,
    {{ seeded_hash('id', 'source', 'url', 'meta') }} as record_hash,
    minhash_signature(
        text, {{ number_var('shingle_words', 1) }}, {{ number_var('minhash_permutations', 2) }}
    ) as signature
from {{ ref('filtered') }}
