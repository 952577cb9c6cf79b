{{ config(materialized='external', allow_empty=true) }}

{{ cluster_duplicates(
    ref('signatures'), ref('clusters'), ref('samples'), 'jaccard_similarity(removed.shingles, kept.shingles)'
) }}
