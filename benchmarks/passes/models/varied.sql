{{ config(materialized='ephemeral') }}

select doc_id, source, variety(text) as score
from {{ source('raw', 'corpus') }}
