-- `duplicates` has each copy in what this model reads, with the document that stays in its place.
select * replace (coalesce(cluster_size, 1) as cluster_size)
from {{ with_passages_cut(ref('filtered')) }}
{{ without_taken_down() }}
anti join {{ ref('duplicates') }} using (doc_id)
left join {{ ref('cluster_sizes') }} using (doc_id)
