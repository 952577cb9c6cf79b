{{ config(severity='warn') }}
{{ check_threshold_names() }}

-- A misspelt name in `thresholds_by_source` would leave the real source at the usual thresholds.
select name
from (select unnest(cast([
    {%- for name in var('thresholds_by_source') or {} %}{{ sql_string(name) }}{{ ', ' if not loop.last }}{% endfor -%}
] as varchar[])) as name)
where not contains(name, '*') and name not in (select source from {{ ref('scored') }})
