-- Only a weight, a share or the budget may keep a document out of the mix, and no join before them.
select doc_id
from {{ ref('decontaminated') }}
anti join {{ ref('mix_documents') }} using (doc_id)
