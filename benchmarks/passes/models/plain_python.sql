select doc_id, variety(text) as score
from {{ source('raw', 'corpus') }}
