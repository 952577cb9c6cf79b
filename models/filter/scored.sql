{{ config(materialized='external') }}

with measured as (
    select *, detect_language(text) as detected, gopher_signals(text) as gopher
    from {{ ref('cleaned') }}
)

select * exclude (detected, gopher), detected.*, gopher.*
from measured
