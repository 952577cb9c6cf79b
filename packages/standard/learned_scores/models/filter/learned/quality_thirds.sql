{{ config(materialized='table', enabled=_quality_source() is not none and not var('quality_tiers')) }}

with sampled as (
    select quality_score
    from {{ ref('quality_scores') }}
    order by doc_id
    limit 100000
),

ranked as (
    select quality_score, row_number() over (order by quality_score) / count(*) over () as share
    from sampled
)

select
    min(quality_score) filter (where share > 2 / 3) as high,
    min(quality_score) filter (where share > 1 / 3) as medium
from ranked
