{{ config(materialized='fixpoint', allow_empty=true) }}

{{ connected_components(ref('semantic_pairs')) }}
