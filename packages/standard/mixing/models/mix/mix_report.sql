{{ config(materialized='table') }}

with achieved as (
    select phase, mix_group, count(*) as documents, cast(sum(token_count) as bigint) as tokens
    from {{ ref('mix_plan') }}
    where split = 'train'
    group by phase, mix_group
)

select
    phase,
    mix_group,
    round(share, 6) as asked_share,
    round(coalesce({{ _mix_unit() }} / (select sum({{ _mix_unit() }}) from achieved), 0), 6) as achieved_share,
    coalesce(documents, 0) as documents,
    coalesce(tokens, 0) as tokens,
    available,
    round(epochs, 3) as epochs
from {{ ref('mix_targets') }}
left join achieved using (phase, mix_group)
order by phase, mix_group
