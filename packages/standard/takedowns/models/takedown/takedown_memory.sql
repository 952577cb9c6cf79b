{{ config(materialized='incremental', unique_key=['kind', 'entry', 'signature'], full_refresh=false, allow_empty=true) }}

select distinct kind, entry, signature
from {{ ref('takedown_matches') }}
join {{ ref('takedown_signatures') }} using (doc_id)
{%- if is_incremental() %}
-- A doc_id is a place in a file. It stays bound to the text that stood there first.
where entry <> doc_id or entry not in (select entry from {{ this }})
{%- endif %}
