{{ config(materialized='table', allow_empty=true) }}

with kept as (
    select doc_id
    from {{ ref('bias_documents') }}
    semi join {{ ref('filtered') }} using (doc_id)
)

select
    earlier.*,
    coalesce(later.documents, 0) as kept_documents,
    coalesce(later.share, 0) as kept_share
from ({{ representation(ref('bias_documents'), ref('identity_mentions')) }}) as earlier
left join ({{ representation('kept', ref('identity_mentions')) }}) as later using (identity)
order by documents desc, identity
