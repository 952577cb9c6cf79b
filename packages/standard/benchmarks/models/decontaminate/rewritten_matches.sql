{{ config(
    materialized='external',
    allow_empty=true,
    enabled=true if var('contamination_model') and _on_contamination() else false,
) }}

with found as (
    select doc_id, id, unnest(rewritten_items(
        {{ text_with_rejected() }}, {{ ref('benchmark_embeddings') }}, {{ var('contamination_similarity') }}
    )) as item_match
    from {{ _searched_for_leaks() }}
)

select doc_id, id, item_match.*
from found
