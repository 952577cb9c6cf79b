{{ config(materialized='external') }}

select doc_id, source, md5(text) as text_hash, count_tokens(text, {{ ref('tokenizer') }}) as token_count
from {{ ref('decontaminated') }}
