{{ config(materialized='ephemeral') }}

{{ verified_pairs(ref('candidates'), ref('samples'), 'text_hash', 0.7) }}
