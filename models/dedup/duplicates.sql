{{ config(materialized='table', allow_empty=true) }}

-- The first document of a cluster stays. Change this order to prefer other copies.
with ranked as (
    select
        doc_id,
        first_value(doc_id) over (
            partition by coalesce(root, text_hash)
            order by {{ seeded_hash('text_hash') }}, record_hash, doc_id
        ) as kept_doc_id
    from {{ ref('signatures') }}
    left join {{ ref('clusters') }} on member = text_hash
)

select
    removed.doc_id,
    removed.id,
    kept_doc_id,
    kept.id as kept_id,
    case when removed.text_hash = kept.text_hash then 'exact' else 'near' end as kind,
    minhash_similarity(removed.signature, kept.signature) as similarity
from ranked
join {{ ref('signatures') }} as removed on removed.doc_id = ranked.doc_id
join {{ ref('signatures') }} as kept on kept.doc_id = kept_doc_id
where ranked.doc_id <> kept_doc_id
