{{ config(materialized='external', allow_empty=true) }}

{{ verified_pairs(ref('near_candidates'), ref('shingle_samples'), 'text_hash', number_var('near_threshold', 0.05, 1)) }}
