{{ config(materialized='external', allow_empty=true) }}

-- A hash may be of the text as it was read, or as it was exported.
{{ takedown_matches(ref('documents'), ref('takedown_entries')) }}
union all
{{ takedown_matches(ref('takedown_input'), ref('takedown_entries')) }}
