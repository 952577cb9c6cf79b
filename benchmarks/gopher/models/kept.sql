{{ config(materialized='external', export=['jsonl']) }}

with measured as (
    select *, dolma_gopher_signals(text) as gopher
    from {{ ref('documents') }}
)

select * exclude (gopher)
from measured
where {{ dolma_gopher_rules('gopher') }}
