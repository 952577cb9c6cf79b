select doc_id, kept_doc_id
from {{ ref('duplicates') }}
where kept_doc_id not in (select doc_id from {{ ref('deduped') }})
