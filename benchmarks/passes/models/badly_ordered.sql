select doc_id
from {{ source('raw', 'corpus') }}
where variety(text) > 0.5
  and bucket(text) = 0
