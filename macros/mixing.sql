{#
  Return a row's split, which is `train` or one of the names in `shares`, by a seeded hash of `key` alone. So rows
  with one key stay together, and none moves when others are added.
  Example: select round(avg(({{ split_of('n', {'test': 0.2}) }} = 'test')::int), 1) from range(999) as numbers(n) => 0.2
#}
{% macro split_of(key, shares) -%}
  {%- if shares is not mapping or 'train' in shares -%}
    {{ exceptions.raise_compiler_error('the splits must be a mapping like {validation: 0.01, test: 0.01}; `train` is the rest') }}
  {%- endif -%}
  {%- set sum = namespace(share=0) -%}
  {%- for name, share in shares.items() -%}
    {%- if name in ['', 'part'] or name | string | reject('in', 'abcdefghijklmnopqrstuvwxyz0123456789_') | list -%}
      {{ exceptions.raise_compiler_error('`' ~ name ~ '` cannot name a split; use a-z, 0-9 and _, but not `part`') }}
    {%- endif -%}
    {%- set sum.share = sum.share + _number(name, share, 0, 1 - sum.share) -%}
    {{ 'case' if loop.first }} when {{ seeded_uniform("'split'", key) }} < {{ sum.share }} then {{ sql_string(name) }}
    {{- " else 'train' end" if loop.last }}
  {%- else -%}
    'train'
  {%- endfor -%}
{%- endmacro %}

{#
  Return a query of `rows` with `running_total`, the sum of `size` up to and with each row, and the `total`, for each
  value of the columns `per`. The order is by the columns `buckets`, and then by `order`. Unlike a plain window, it
  spreads over a cluster, with a task for each bucket. No column in `per` or `buckets` may be null.
  Example: select list(running_total order by id) from ({{ running_totals(example_documents(), 1, ['source'], 'id') }})
    => [2, 3, 1]
#}
{% macro running_totals(rows, size, buckets, order, per=[]) -%}
{% set keys, partition = (per + buckets) | join(', '), 'partition by ' ~ per | join(', ') if per -%}
with bucket_sizes as (
    select {{ keys }}, cast(sum({{ size }}) as bigint) as bucket_size
    from {{ rows }}
    group by {{ keys }}
),

bucket_starts as (
    select
        {{ keys }},
        sum(bucket_size) over ({{ partition }} order by {{ buckets | join(', ') }}) - bucket_size as bucket_start,
        cast(sum(bucket_size) over ({{ partition }}) as bigint) as total
    from bucket_sizes
)

select
    * exclude (bucket_start),
    cast(bucket_start + sum({{ size }}) over (
        partition by {{ keys }} order by {{ order }} rows unbounded preceding
    ) as bigint) as running_total
from {{ rows }} as counted
join bucket_starts using ({{ keys }})
{%- endmacro %}

{#
  Return a query of each `doc_id` of the sources, and its `scale`: how many documents it stands for in a `--sample`
  build.
#}
{% macro scales_of_sample(sources) -%}
{% for source in sources -%}
select doc_id, coalesce(scale, 1e0) as scale
from {{ source }}
left join (values (cast(null as varchar), 1e0)
    {%- for file, scale in sample_scales(source).items() %}, ({{ sql_string(file) }}, {{ '%e' % scale }}){% endfor -%}
) as scales(file, scale) using (file)
{{ 'union all' if not loop.last }}
{% endfor -%}
{%- endmacro %}

{# Return whether the seed `shares` or the vars ask for more than the sources' weights. #}
{% macro has_mix_targets(shares) %}
  {{ return(row_count(shares) or var('mix_budget') is not none or var('mix_temperature') != 1) }}
{% endmacro %}
