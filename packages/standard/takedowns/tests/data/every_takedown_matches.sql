{{ config(severity='warn') }}

select kind, entry, 'matches no document: check its spelling and its kind' as fault
from {{ ref('takedown_entries') }}
anti join {{ ref('takedown_matches') }} using (kind, entry)
anti join {{ ref('takedown_memory') }} using (kind, entry)
order by kind, entry
