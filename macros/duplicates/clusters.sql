{#
  Return the body of a fixpoint model that finds the connected components of `pairs`. It gives each `member` but the
  smallest of a component, with that smallest as its `root`. A round is the large-star and small-star steps of Kiveris
  et al. (2014), so even a long chain needs few.
#}
{% macro connected_components(pairs, one='one', other='other') -%}
{% if is_first_round() -%}
select distinct greatest({{ one }}, {{ other }}) as member, least({{ one }}, {{ other }}) as root
from {{ pairs }}
where {{ one }} <> {{ other }}
{%- else -%}
with both_ways as (
    select member as node, root as neighbour from {{ this }}
    union all
    select root, member from {{ this }}
),

-- Each larger neighbour of a node moves to the smallest thing that the node knows.
large_star as (
    select neighbour as member, least(node, min(neighbour) over (partition by node)) as root
    from both_ways
    qualify neighbour > node
),

-- A node and its smaller neighbours move to the smallest of those.
small_star as (
    select unnest([member, root]) as node, min(root) over (partition by member) as smallest
    from large_star
)

select distinct node as member, smallest as root
from small_star
where node <> smallest
{%- endif %}
{%- endmacro %}
