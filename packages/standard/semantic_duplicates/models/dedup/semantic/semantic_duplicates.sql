{{ config(materialized='external', allow_empty=true) }}

with remaining as (
    select *
    from {{ ref('distinct_by_key') }}
    anti join {{ ref('text_duplicates') }} using (doc_id)
)

from ({{ cluster_duplicates(
    'remaining',
    ref('semantic_clusters'),
    features=ref('distinct_embeddings'),
    similarity=cosine_similarity('removed.embedding', 'kept.embedding'),
    order_by=sql_var('survivor_order'),
    protected='is_reference',
    within=sql_var('dedup_within'),
    kind='semantic',
) }})
