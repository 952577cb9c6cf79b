select *
from {{ ref('deduped') }}
anti join {{ ref('contamination') }} using (doc_id)
