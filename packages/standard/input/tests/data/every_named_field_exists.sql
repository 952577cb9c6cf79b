{% set names = ['trusted', 'survivor_order', 'duplicate_key', 'mix_by', 'mix_priority', 'split_key'] %}
{% set settings = [] %}
{% for name in names if 'meta' in var(name) | string %}{% do settings.append((name, sql_var(name) | join(', '))) %}{% endfor %}
{{ config(enabled=settings != [], severity='warn' if target.sample else 'error') }}

-- A misspelt field is null in every row, which would turn its setting off.
with written as (
    {%- for name, sql in settings %}
    select '{{ name }}' as var, unnest(regexp_extract_all(
        regexp_replace({{ sql_string(sql) }}, '''\s*\)?\s*->>?\s*''', '/', 'g'), 'meta\s*(?:->>?|,)\s*''([^'']+)', 1
    )) as path
    {{ 'union all' if not loop.last }}
    {%- endfor %}
),

-- The first two steps of each path, as in metadata/score.
named as (
    select var, regexp_extract(
        case when starts_with(path, '$') then replace(replace(path[2:], '.', '/'), '"', '') else path end,
        '[^/\[*]+(/[^/\[*\d][^/\[]*)?'
    ) as field
    from written
),

found as (
    select distinct unnest(flatten(list_transform(json_keys(meta), lambda name: list_prepend(
        name, list_transform(coalesce(json_keys(meta, '/' || name), []), lambda nested: name || '/' || nested)
    )))) as field
    from {{ ref('cleaned') }}
)

select var, named.field, 'no record has it; the nearest is ' || coalesce(arg_min(found.field, levenshtein(named.field, found.field)), 'none') as fault
from (select * from named anti join found using (field) where field <> '') as named
left join found on true
group by var, named.field
