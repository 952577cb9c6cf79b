{{ config(materialized='fixpoint', allow_empty=true) }}

{{ connected_components(ref('near_pairs')) }}
