{{ config(materialized='external', allow_empty=true) }}

{{ candidate_pairs(ref('signatures'), 'text_hash', 'bands') }}
