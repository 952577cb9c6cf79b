{{ config(severity='warn') }}

-- Such a source probably needs another kind, in `source_kinds`, or thresholds of its own.
select source, count(*) as documents, count(kept.doc_id) as kept
from {{ ref('scored') }}
left join (select doc_id from {{ ref('filtered') }}) as kept using (doc_id)
group by source
-- A handful of documents says nothing about a source.
having count(*) >= 10 and count(kept.doc_id) < {{ var('min_source_kept_share') }} * count(*)
order by documents desc
