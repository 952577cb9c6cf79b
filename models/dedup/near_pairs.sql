{{ config(materialized='external', allow_empty=true) }}

-- Exact copies share a text_hash, so each text is compared once.
with texts as (
    select text_hash, any_value(signature) as signature
    from {{ ref('signatures') }}
    group by text_hash
)

select *
from ({{ similar_pairs('texts', 'text_hash', number_var('near_threshold', 0.05, 1)) }})
