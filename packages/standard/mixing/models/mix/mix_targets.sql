{{ config(materialized='table') }}

{% set is_targeted = has_mix_targets(ref('mix_shares')) %}
{% set is_projected = target.sample and (is_targeted or not execute) %}
{% set max_epochs = number_var('max_epochs', 0.001) if is_targeted else "'infinity'::double" %}

with sizes as (
    select
        mix_group,
        sum(size{{ ' * coalesce(scale, usual_scale)' if is_projected }}) as available,
        sum(size{{ ' * coalesce(scale, usual_scale)' if is_projected }} * weight) as weighted,
        max(weight) as top_weight
    from {{ ref('mix_documents') }}
    {%- if is_projected %}
    left join ({{ scales_of_sample(sources('raw')) }}) as scales using (doc_id)
    -- For rows that a model has made, which no source has.
    cross join (select avg(scale) as usual_scale from ({{ scales_of_sample(sources('raw')) }}))
    {%- endif %}
    where split = 'train' and weight > 0
    group by mix_group
),

wished as (
    {%- if row_count(ref('mix_shares')) %}
    select coalesce(phase, 1) as phase, mix_group, sum(share) as wish from {{ ref('mix_shares') }} group by 1, 2
    {%- else %}
    select cast(1 as bigint) as phase, mix_group, weighted as wish from sizes
    {%- endif %}
),

tempered as (
    select *, power(wish, 1 / {{ number_var('mix_temperature', 0.1) }}) as tempered
    from wished
),

{% set is_levelled = var('balance_languages') and is_targeted and not row_count(ref('mix_shares')) -%}
{% if is_levelled -%}
-- A language that runs out stops at max_epochs, and the others rise together to fill the budget.
-- Otherwise one stray document in a rare language would limit the whole mix.
limited as (
    select tempered.*, {{ max_epochs }} * weighted / top_weight as most
    from tempered
    join sizes using (mix_group)
),

-- How far the others would rise if the languages before this one ran out. The highest level is the true one.
levels as (
    select
        ({{ 'sum(wish) over ()' if var('mix_budget') is none else amount_var('mix_budget') }} - sum(most) over scarcest_first + most)
        / (sum(tempered) over () - sum(tempered) over scarcest_first + tempered) as level
    from limited
    window scarcest_first as (order by most / tempered, mix_group)
),

levelled as (
    select phase, mix_group, wish, least(tempered * (select max(level) from levels), most) as tempered
    from limited
),

{% endif -%}
-- The temperature evens out the groups within a phase, and leaves the phases their lengths.
shares as (
    select
        phase,
        mix_group,
        coalesce(tempered / nullif(sum(tempered) over in_phase, 0) * sum(wish) over in_phase / sum(wish) over (), 0) as share
    from {{ 'levelled' if is_levelled else 'tempered' }}
    window in_phase as (partition by phase)
),

supplied as (
    select
        *,
        sum(share) over (partition by mix_group) as group_share,
        sum(share) over (partition by mix_group order by phase) as share_so_far,
        coalesce({{ max_epochs }} * weighted / top_weight, 0) as supply
    from shares
    full join sizes using (mix_group)
),

budget as (
    {%- if var('mix_budget') is not none %}
    select cast({{ amount_var('mix_budget') }} as double) as budget
    {%- else %}
    -- As much as there is, or as much of that as the scarcest group allows.
    select least(
        coalesce(
            (select sum(weighted) from sizes where mix_group in (select mix_group from shares where share > 0)),
            (select sum(weighted) from sizes)
        ),
        (select min(supply / group_share) from supplied where group_share > 0 and supply > 0)
    ) as budget
    {%- endif %}
)

select
    phase,
    mix_group,
    round(share, 12) as share,
    cast(share * budget as bigint) as asked,
    cast(coalesce(available, 0) as bigint) as available,
    round(least(share_so_far * budget, supply) / weighted, 12) as epochs,
    cast(greatest(coalesce(group_share * budget, 0) - supply, 0) as bigint) as short_by
from supplied
cross join budget
order by phase, mix_group
