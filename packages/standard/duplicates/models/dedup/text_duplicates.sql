{{ config(materialized='external', allow_empty=true) }}

{{ cluster_duplicates(
    ref('distinct_by_key'),
    ref('clusters'),
    features=ref('shingle_samples'),
    similarity='jaccard_similarity(removed.shingles, kept.shingles)',
    order_by=sql_var('survivor_order'),
    protected='is_reference',
) }}
