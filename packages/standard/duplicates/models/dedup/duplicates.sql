{{ config(materialized='table', allow_empty=true) }}

{% set by_key = [ref('key_duplicates')] if var('duplicate_key') else [] %}
{% set by_meaning = [ref('semantic_duplicates')] if var('semantic_model') else [] %}

{{ chained_duplicates(by_key + [ref('text_duplicates')] + by_meaning) }}
