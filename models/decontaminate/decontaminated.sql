-- `contamination` has each document that leaks a benchmark. The var on_contamination says if it goes,
-- or stays with the leak cut out or flagged.
select *
from {{ with_leaks_cut_or_flagged(with_rewrites(ref('curated'))) }}
anti join {{ leaks_to_drop(ref('contamination')) }} using (doc_id)
