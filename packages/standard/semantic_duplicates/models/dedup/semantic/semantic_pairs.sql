{{ config(materialized='external', allow_empty=true) }}

{{ semantic_pairs(ref('distinct_embeddings'), 'text_hash', ref('centroids'), number_var('semantic_threshold', 0, 1)) }}
