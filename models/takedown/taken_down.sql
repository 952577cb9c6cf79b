{{ config(materialized='table', allow_empty=true) }}

with remembered as (
    select *
    from {{ ref('takedown_memory') }}
    semi join {{ ref('takedown_entries') }} using (kind, entry)
),

found as (
    select doc_id, kind, entry, true as is_named
    from {{ ref('takedown_matches') }}
    union all
    select doc_id, kind, entry, false
    from ({{ takedown_copies(ref('takedown_signatures'), 'remembered', number_var('takedown_threshold', 0.3, 1)) }})
),

-- The whole of each cluster goes, so that no mirror becomes its survivor.
survivors as (
    select distinct coalesce(kept_doc_id, doc_id) as kept_doc_id, found.kind, entry
    from found
    left join {{ ref('duplicates') }} using (doc_id)
),

members as (
    select doc_id, kind, entry, is_named from found
    union all
    select kept_doc_id, kind, entry, false from survivors
    union all
    select doc_id, survivors.kind, entry, false from {{ ref('duplicates') }} join survivors using (kept_doc_id)
)

select doc_id, kind, entry, not is_named as is_copy
from members
qualify row_number() over (partition by doc_id order by is_named desc, kind, entry) = 1
