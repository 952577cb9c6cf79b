-- `duplicates` has each copy in what this model reads, with the document that stays in its place.
select *
from {{ with_passages_cut(ref('filtered')) }}
{{ without_taken_down() }}
anti join {{ ref('duplicates') }} using (doc_id)
