{{ config(materialized='external', enabled=_learns_from_embeddings()) }}

select doc_id, {{ _learning_embedding() or 'null' }} as embedding
from {{ input_of('scored') }}
