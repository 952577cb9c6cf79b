{{ config(materialized='external') }}

-- Copies are embedded too. Leaving them out would make every part stale whenever a file is added.
select doc_id, md5(text) as text_hash, embed(compared_text, {{ ref('embedder') }}) as embedding
from {{ ref('dedup_input') }}
