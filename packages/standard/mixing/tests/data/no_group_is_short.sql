-- From a sample this is a projection, which may be wrong.
{{ config(severity='warn' if target.sample else 'error') }}

select
    mix_group,
    sum(asked) as {{ choice_var('mix_unit', ['tokens', 'documents']) }}_asked,
    max(available) as {{ 'projected_' if target.sample }}available,
    max(short_by) as short_by,
    case when max(available) = 0
        then 'check its spelling, its weight and the var mix_by'
        else 'lower its share or mix_budget, or raise max_epochs'
    end as fix
from {{ ref('mix_targets') }}
group by mix_group
having max(short_by) > 0
order by short_by desc
