{{ config(materialized='external', allow_empty=true) }}

{{ cluster_duplicates(
    ref('distinct_by_key'),
    ref('clusters'),
    features=ref('shingle_samples'),
    similarity=near_similarity('removed', 'kept'),
    order_by=sql_var('survivor_order'),
    protected='is_reference',
    within=sql_var('dedup_within'),
) }}
