{#
  Return a query of the documents with the highest `by`, as in topk_specified_field_selector: `count` of them or a
  `share`, whichever is fewer. `per` takes them from each group, such as each `source`. `by` may be a list, and
  `lowest` takes from the other end. Ties go by a seeded hash.
  Example: select list(id) from ({{ top_k(example_documents(), 'length(text)', count=1) }}) => ['c']
#}
{% macro top_k(documents, by, count=none, share=none, per=none, lowest=false) -%}
{{ _ranked(documents, _as_list(by), 'nulls last' if lowest else 'desc nulls last', per, _within_first(count, share)) }}
{%- endmacro %}

{#
  Return a query of the documents from the share `lower` of the way up by `by` to before the share `upper`, as in
  range_specified_field_selector. `lower_rank` and `upper_rank` count from 0, and the tighter bound holds.
  Example: select list(id) from ({{ percentile_range(example_documents(), 'length(text)', 0.34, 0.67) }}) => ['b']
#}
{% macro percentile_range(documents, by, lower=0, upper=1, lower_rank=0, upper_rank=none, per=none) -%}
  {%- set above = 'place > greatest(floor(' ~ _number('lower', lower, 0, 1) ~ ' * total), ' ~ lower_rank ~ ')' -%}
  {%- set known = '(select * from ' ~ documents ~ ' where (' ~ by ~ ') is not null)' -%}
  {{ _ranked(known, [by], 'asc', per, above ~ ' and ' ~ _within_first(upper_rank, upper)) }}
{%- endmacro %}

{#
  Return a query of a seeded sample of `count` documents or a `share`, as in random_selector and sampling___random.
  Example: select count(*) as n from ({{ random_sample(example_documents(), share=0.7) }}) => 2
#}
{% macro random_sample(documents, count=none, share=none, per=none) -%}
{{ _ranked(documents, [], none, per, _within_first(count, share)) }}
{%- endmacro %}

{#
  Return a query of the documents whose `value` is among the most common: `count` values or a `share` of them, as in
  frequency_specified_field_selector.
  Example: select count(*) as n from ({{ most_frequent(example_documents(), 'source', count=1) }}) => 2
#}
{% macro most_frequent(documents, value, count=none, share=none, rarest=false) -%}
with counted as (
    select {{ value }} as common_value, count(*) as holders
    from {{ documents }}
    where ({{ value }}) is not null
    group by 1
),

{% set order = 'holders ' ~ ('asc' if rarest else 'desc') ~ ', common_value' -%}
{% if adapter.type() == 'spark' -%}
sort_keys as materialized (select *, md5(cast(common_value as varchar)) as doc_id from counted),

ranked as ({{ _places_on_a_cluster('sort_keys', order) }})
{%- else -%}
ranked as (
    select
        common_value,
        row_number() over (order by {{ order }}) as place,
        count(*) over () as total
    from counted
)
{%- endif %}

select *
from {{ documents }}
where ({{ value }}) in (select common_value from ranked where {{ _within_first(count, share) }})
{%- endmacro %}

{#
  Return a number from 0 to 1 that follows the expressions and the var `seed`. `seeded_uniform('text') < 0.1` keeps
  about a tenth, and needs no sorting.
  Example: select round(avg({{ seeded_uniform('n') }}), 1) from range(1000) as numbers(n) => 0.5
#}
{% macro seeded_uniform() -%}
(md5_number_lower({{ seeded_hash("'uniform'", *varargs) }}) / 18446744073709551616e0)
{%- endmacro %}

{#
  Apply GPT-3's rule: whether a score from 0 to 1 exceeds 1 minus a seeded draw from a Pareto distribution. Most
  documents that score high stay, and a few that score low.
  Example: select round(avg(({{ pareto_keep(0.9, key='n') }})::int), 1) from range(2000) as numbers(n) => 0.4
#}
{% macro pareto_keep(score, shape=9, key='text') -%}
({{ seeded_uniform("'pareto'", key) }} < pow(2 - least({{ score }}, 1), -{{ _number('shape', shape, 0) }}) and ({{ score }}) is not null)
{%- endmacro %}

{#
  Return a query in which each document stands about `weight` times, numbered by `copy` from 0. With a weight of 1.3,
  three in ten stand twice.
  Example: select count(*) as n from ({{ resample(example_documents(), "if(source = 'web', 2, 0)") }}) => 4
#}
{% macro resample(documents, weight='weight') -%}
select *, unnest(range(cast(ceil({{ weight }} - {{ seeded_uniform("'resample'", 'text') }}) as bigint))) as copy
from {{ documents }}
{%- endmacro %}

{#
  Return a query of `count` documents, shared by `weights` among the values 1, 2, ... of the column `by`, as
  Data-Juicer mixes its datasets. One that has too few is repeated, and a repeat gets a `doc_id` of its own. Without a
  `count`, all stay.
  Example: select count(*) as n from ({{ weighted_sample(example_documents(), "if(source = 'web', 1, 2)", [1, 4], 5) }})
    where source = 'book' => 4
#}
{% macro weighted_sample(documents, by, weights, count=none) -%}
{% if count is none -%}
select * from {{ documents }}
{%- else -%}
{% set wanted = [] -%}
{% for weight in weights -%}
  {% set share = _number('count', count, 1) * (_number('weights', weight, 0) / weights | sum) -%}
  {% do wanted.append([share | round(0, 'ceil') | int, count - wanted | sum] | min) -%}
{% endfor -%}
with drawn as (
    select *, substr(draw, 1, 2) as draw_bucket
    from (select doc_id, {{ by }} as weight_number, {{ seeded_hash("'mix'", 'text') }} as draw from {{ documents }})
),

ranked as (
    select doc_id, {{ wanted }}[weight_number] as wanted, running_total as place, total
    from ({{ running_totals('drawn', 1, ['draw_bucket'], 'draw, doc_id', per=['weight_number']) }})
),

copies as (
    select doc_id, unnest(range((wanted - place) // total + 1)) as copy
    from ranked
    where place <= wanted
)

select documents.* replace (case when copy = 0 then doc_id else md5(concat_ws(':', doc_id, copy)) end as doc_id)
from {{ documents }} as documents
join copies using (doc_id)
{%- endif %}
{%- endmacro %}

{#
  Return whether a JSON value is among `values`, or each item is if it is a list, as in specified_field_filter. Values
  are compared as text, though 1 is 1.0, and a missing one is null.
  Example: [{{ all_among("'[1, 2]'", [1, 2, 3]) }}, {{ all_among("'[1, 4]'", [1]) }}, {{ all_among('null', [1]) }}] => [true, false, false]
#}
{% macro all_among(json, values) -%}
{% set spelt = [] -%}
{% for value in values -%}
  {#- A file may write a whole number as 1 or as 1.0. -#}
  {% set is_whole = value is number and value is not boolean and value == value | int -%}
  {% do spelt.extend([value | int | string, (value | int) ~ '.0'] if is_whole else [value if value is string else tojson(value)]) -%}
{% endfor -%}
list_has_all(
    [{% for value in spelt %}{{ sql_string(value) }}{{ ', ' if not loop.last }}{% endfor %}],
    list_transform(
        case when json_type({{ json }}) = 'ARRAY' then json_extract_string({{ json }}, '$[*]') else [json_extract_string({{ json }}, '$')] end,
        lambda item: coalesce(item, 'null')
    )
)
{%- endmacro %}

{% macro _ranked(documents, by, direction, per, condition) -%}
{% set group = 'partition by ' ~ _as_list(per) | join(', ') if per -%}
{% set order %}{% for key in by %}sort_key_{{ loop.index }} {{ direction }}, {% endfor %}draw{% endset -%}
-- Only the keys are sorted, not the texts.
{% if adapter.type() == 'spark' -%}
with sort_keys as materialized (
    select
        doc_id,
        {% for key in by %}({{ key }}) as sort_key_{{ loop.index }}, {% endfor %}
        {#- A struct is never null, so the group of nulls can be joined too. #}
        {% if per %}struct_pack({% for key in _as_list(per) %}key_{{ loop.index }} := ({{ key }}){{ ', ' if not loop.last }}{% endfor %}) as sort_group,{% endif %}
        {{ seeded_hash("'rank'", 'text') }} as draw
    from {{ documents }}
),

ranked as ({{ _places_on_a_cluster('sort_keys', order, ['sort_group'] if per else []) }})
{%- else -%}
with ranked as (
    select
        doc_id,
        row_number() over ({{ group }} order by {% for key in by %}({{ key }}) {{ direction }}, {% endfor %}{{ seeded_hash("'rank'", 'text') }}, doc_id) as place,
        count(*) over ({{ group }}) as total
    from {{ documents }}
)
{%- endif %}

select documents.*
from {{ documents }} as documents
semi join (select doc_id from ranked where {{ condition }}) as chosen using (doc_id)
{%- endmacro %}

{# Return the documents with their `place` in the `order` and the `total`, for each value of `per`. #}
{% macro _places_on_a_cluster(documents, order, per=[]) -%}
with in_ranges as ({{ _in_ranges(documents, order) }})

select *, running_total as place
from ({{ running_totals('in_ranges', 1, ['order_range'], order ~ ', doc_id', per) }})
{%- endmacro %}

{# Return the documents with an `order_range` that rises with the `order`, so that Spark can sort each range in a task of its own. #}
{% macro _in_ranges(documents, order) -%}
-- 256 documents split the order. Each shard sorts its rows with a copy of those splitters, and counts the
-- splitters that come before each row.
with splitters as (
    select * from {{ documents }} semi join (select doc_id from {{ documents }} order by doc_id limit 256) using (doc_id)
),

sharded as (
    select *, substr(md5(cast(doc_id as varchar)), 1, 2) as order_shard, 0 as is_splitter from {{ documents }}
),

with_splitters as (
    select * from sharded
    union all
    select splitters.*, order_shard, 1 from splitters, (select distinct order_shard from sharded)
),

ranged as (
    select *, sum(is_splitter) over (partition by order_shard order by {{ order }}, doc_id, is_splitter) as order_range
    from with_splitters
)

select * from ranged where is_splitter = 0
{%- endmacro %}

{% macro _within_first(count, share) -%}
  {%- if count is none and share is none -%}
    {{ exceptions.raise_compiler_error('say how many to take, with `count` or `share`') }}
  {%- endif -%}
  {{ 'place <= ' ~ _number('count', count, 0) if count is not none }}
  {{- ' and ' if count is not none and share is not none -}}
  {{ 'place <= ' ~ _number('share', share, 0, 1) ~ ' * total' if share is not none }}
{%- endmacro %}
