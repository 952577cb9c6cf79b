{{ config(materialized='external', enabled=_topic_source() is not none) }}

select doc_id, {{ _topic('embedding') }} as topic
from {{ ref('learning_embeddings') if _learns_from_embeddings() else input_of('scored') }}
