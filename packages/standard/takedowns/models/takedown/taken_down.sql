{{ config(materialized='table', allow_empty=true) }}

with remembered as (
    select *
    from {{ ref('takedown_memory') }}
    semi join {{ ref('takedown_entries') }} using (kind, entry)
),

found as (
    select doc_id, kind, entry, true as is_named
    from {{ ref('takedown_matches') }}
    where entry <> doc_id
    union all
    -- If its file is edited, a doc_id passes to another text, which stays.
    select doc_id, kind, entry, true
    from {{ ref('takedown_matches') }}
    join {{ ref('takedown_signatures') }} as standing using (doc_id)
    join remembered using (kind, entry)
    where entry = doc_id and minhash_similarity(standing.signature, remembered.signature) >= 0.5
    union all
    select doc_id, kind, entry, false
    from ({{ takedown_copies(ref('takedown_signatures'), 'remembered', number_var('takedown_threshold', 0.3, 1)) }})
),

-- The whole of each cluster goes, so that no mirror becomes its survivor.
survivors as (
    select coalesce(kept_doc_id, doc_id) as kept_doc_id, found.kind, entry
    from found
    left join {{ ref('duplicates') }} using (doc_id)
    union
    select doc_id, kind, entry from {{ ref('takedown_quotes') }}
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
