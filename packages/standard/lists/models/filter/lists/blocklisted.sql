{{ config(materialized='external', allow_empty=true, enabled=true if var('blocklists') else false) }}

select doc_id, min(listed_site) as listed_site
from {{ ref('document_sites') }}
semi join {{ ref('listed_sites') }} using (listed_site)
group by doc_id
