{{ config(materialized='table', allow_empty=true) }}

select kept_doc_id as doc_id, count(*) + 1 as cluster_size
from {{ ref('duplicates') }}
group by kept_doc_id
