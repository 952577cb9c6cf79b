{# A stray language may get no document, unless it was given a share. #}
{% set needs_one = 'false' if var('balance_languages') and not seed_has_rows('mix_shares') else 'true' %}
select phase, mix_group, asked_share, achieved_share, 'too few documents: raise mix_budget, or give a tiny group 0' as fix
from {{ ref('mix_report') }}
where {{ 'true' if has_mix_targets(ref('mix_shares')) and not target.sample else 'false' }}
  and (abs(achieved_share - asked_share) > {{ number_var('mix_tolerance', 0, 1) }} or (asked_share > 0 and documents = 0 and {{ needs_one }}))
order by phase, mix_group
