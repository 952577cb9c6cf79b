{#
  Return a query with a row for each document and `identity` that it mentions, with its `mentions`. `terms` is from
  `index_terms`.
#}
{% macro identity_mentions(documents, terms) -%}
with found as (
    select doc_id, unnest(find_terms(text, {{ terms }})) as mention
    from {{ documents }}
)

select doc_id, coalesce(mention.label, mention.term) as identity, count(*) as mentions
from found
group by 1, 2
{%- endmacro %}

{# Return a query with each `identity`, its `mentions`, its `documents`, and their `share` of all the documents. #}
{% macro representation(documents, mentions) -%}
select
    identity,
    cast(sum(mentions) as bigint) as mentions,
    count(*) as documents,
    count(*) / (select count(*) from {{ documents }}) as share
from {{ mentions }} as found
semi join {{ documents }} as documents using (doc_id)
group by identity
{%- endmacro %}

{#
  Return a query of how much more each `rule` drops the `documents` that mention an `identity`: the `dropped`, their
  `drop_share`, the `other_drop_share`, and the `ratio`. For that, each side gains one average document, so that it is
  never infinite. `rules` maps names to the conditions that keep a document, as `conditions()` does.
#}
{% macro filter_bias(documents, mentions, rules) -%}
with failures as (
    select doc_id, unnest([
        {%- for name, rule in rules.items() %}
        case when ({{ rule }}) is not true then {{ sql_string(name) }} end,
        {%- endfor %}
        case when (({{ rules.values() | join(') and (') or 'true' }})) is not true then 'any rule' end
    ]) as rule
    from {{ documents }}
),

by_rule as (
    select rule, count(*) as all_dropped, (select count(*) from {{ documents }}) as all_documents
    from failures
    where rule is not null
    group by rule
),

by_both as (
    select rule, identity, count(*) as dropped
    from failures
    join {{ mentions }} as found using (doc_id)
    where rule is not null
    group by rule, identity
),

counts as (
    select rule, identity, documents, coalesce(dropped, 0) as dropped, all_dropped, all_documents,
        all_dropped / all_documents as usual_share
    from by_rule
    cross join ({{ representation(documents, mentions) }}) as identities
    left join by_both using (rule, identity)
)

select
    rule,
    identity,
    documents,
    dropped,
    dropped / documents as drop_share,
    (all_dropped - dropped) / nullif(all_documents - documents, 0) as other_drop_share,
    ((dropped + usual_share) / (documents + 1)) / ((all_dropped - dropped + usual_share) / (all_documents - documents + 1)) as ratio
from counts
{%- endmacro %}

{#
  Return a query of a `weight` for each document in `after` that mentions an identity: how much less of that identity
  came through from `before` than of the documents that mention none. It takes the highest of a document's identities,
  from 1 up to `max_weight`.
#}
{% macro identity_weights(before, after, mentions, max_weight=3) -%}
with outcomes as (
    select identity, is_kept is not null as is_kept
    from {{ before }} as documents
    left join (select doc_id, true as is_kept from {{ after }}) as kept using (doc_id)
    left join {{ mentions }} as found using (doc_id)
),

shares as (
    select identity, count(*) filter (where is_kept) / count(*) as kept_share
    from outcomes
    group by identity
)

select
    doc_id,
    least(greatest((select kept_share from shares where identity is null) / min(kept_share), 1), {{ max_weight }}) as weight
from {{ mentions }} as found
semi join {{ after }} as kept using (doc_id)
join shares using (identity)
group by doc_id
{%- endmacro %}
