{{ config(materialized='external', allow_empty=true) }}

{{ exact_duplicates(ref('documents')) }}
