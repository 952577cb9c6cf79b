select mix_group, available, 'add it, or *, to seeds/mix_shares.csv; 0 leaves it out' as fix
from {{ ref('mix_targets') }}
where share is null
order by available desc
