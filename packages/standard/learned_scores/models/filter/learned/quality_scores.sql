{{ config(materialized='external', enabled=_quality_source() is not none) }}

select doc_id, {{ _quality_score('embedding') }} as quality_score
from {{ ref('learning_embeddings') if _learns_quality() and _learns_from_embeddings() else input_of('scored') }}
