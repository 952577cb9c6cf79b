select phase, mix_group, asked_share, achieved_share, 'too few documents: raise mix_budget or mix_tolerance' as fix
from {{ ref('mix_report') }}
where {{ 'true' if has_mix_targets(ref('mix_shares')) and not target.sample else 'false' }}
  and abs(achieved_share - asked_share) > {{ number_var('mix_tolerance', 0, 1) }}
order by phase, mix_group
