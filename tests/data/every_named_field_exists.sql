{% set names = ['trusted', 'survivor_order', 'duplicate_key', 'mix_by', 'mix_priority', 'split_key'] %}
{% set settings = [] %}
{% for name in names if 'meta' in var(name) | string %}{% do settings.append((name, sql_var(name) | join(', '))) %}{% endfor %}
{{ config(enabled=settings != [], severity='warn' if target.sample else 'error') }}

-- A misspelt field is null in every row, which would turn its setting off.
with named as (
    {%- for name, sql in settings %}
    select '{{ name }}' as var, unnest(regexp_extract_all({{ sql_string(sql) }}, 'meta\s*(?:->>?|,)\s*''(?:\$\.)?(\w+)', 1)) as field
    {{ 'union all' if not loop.last }}
    {%- endfor %}
),

found as (
    select distinct unnest(json_keys(meta)) as field from {{ ref('cleaned') }}
)

select var, named.field, 'no record has it; the nearest is ' || coalesce(arg_min(found.field, levenshtein(named.field, found.field)), 'none') as fault
from (select * from named anti join found using (field)) as named
left join found on true
group by var, named.field
