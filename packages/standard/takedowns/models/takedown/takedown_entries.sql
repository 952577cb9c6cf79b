{{ config(materialized='table') }}

{{ takedown_entries(ref('takedowns')) }}
