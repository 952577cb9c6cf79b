{{ config(materialized='external') }}

-- Word 5-grams, in 14 bands of 8.
select
    doc_id,
    id,
    md5(text) as text_hash,
    {{ record_hash() }} as record_hash,
    lsh_bands(minhash_signature(text, 5, 112), 0.7, 14) as bands
from {{ ref('documents') }}
