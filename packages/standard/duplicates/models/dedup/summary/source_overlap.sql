{{ config(materialized='table', allow_empty=true) }}

with sizes as (
    select source, count(*) as size
    from {{ input_of('deduped') }}
    group by source
),

overlap as (
    select removed.source, kept.source as kept_source, kept.is_reference as kept_in_reference, count(*) as documents
    from {{ ref('duplicates') }} as duplicates
    join {{ input_of('deduped') }} as removed on removed.doc_id = duplicates.doc_id
    join {{ ref('dedup_input') }} as kept on kept.doc_id = duplicates.kept_doc_id
    group by all
)

select overlap.*, documents / size as share
from overlap
join sizes using (source)
order by documents desc, source, kept_source, kept_in_reference
