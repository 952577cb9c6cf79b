-- A survivor that is itself removed would lose the text of its whole cluster.
select doc_id, kept_doc_id
from {{ ref('duplicates') }}
where kept_doc_id in (select doc_id from {{ ref('duplicates') }})
   or kept_doc_id not in (select doc_id from {{ ref('dedup_input') }})
