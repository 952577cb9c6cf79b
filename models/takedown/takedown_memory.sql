{{ config(materialized='incremental', unique_key=['kind', 'entry', 'signature'], full_refresh=false, allow_empty=true) }}

select distinct kind, entry, signature
from {{ ref('takedown_matches') }}
join {{ ref('takedown_signatures') }} using (doc_id)
