{{ config(materialized='fitted', trainer='index_signatures') }}

select kind || ':' || entry as label, signature
from {{ ref('takedown_memory') }}
semi join {{ ref('takedown_entries') }} using (kind, entry)
order by label, signature
