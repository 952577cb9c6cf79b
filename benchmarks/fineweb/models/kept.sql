{{ config(materialized='external', export=['jsonl']) }}

-- The heuristic filters of the FineWeb recipe, in its order. Its own rules judge the text that C4 has cut.
with measured as (
    select *, datatrove_gopher_signals(text) as gopher
    from {{ ref('documents') }}
),

cut as (
    select * exclude (gopher), c4_clean(text, false) as c4
    from measured
    where {{ datatrove_gopher_rules('gopher') }}
),

measured_again as (
    select * exclude (c4) replace (c4.text as text), fineweb_signals(c4.text) as fineweb
    from cut
    where {{ c4_rules('c4') }}
)

select * exclude (fineweb)
from measured_again
where {{ fineweb_rules('fineweb') }}
