-- Only a weight, a share or the budget may keep a document out of the mix, and no join before them.
select doc_id
from {{ input_of('mixed') }}
anti join {{ ref('mix_documents') }} using (doc_id)
