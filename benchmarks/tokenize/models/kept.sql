{{ config(materialized='external', export='megatron') }}

select doc_id, id, tokenize(text, {{ ref('tokenizer') }}) as tokens
from {{ ref('documents') }}
