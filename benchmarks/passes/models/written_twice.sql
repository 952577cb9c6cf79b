select doc_id, variety(text) as score
from {{ source('raw', 'corpus') }}
where variety(text) > 0.5
