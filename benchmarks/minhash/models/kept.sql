{{ config(export='jsonl') }}

select *
from {{ ref('documents') }}
anti join {{ ref('duplicates') }} using (doc_id)
