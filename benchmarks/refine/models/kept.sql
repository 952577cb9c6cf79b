{{ config(export='jsonl') }}

select *
from {{ ref('filtered') }}
anti join {{ ref('duplicates') }} using (doc_id)
