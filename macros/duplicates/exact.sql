{# Hash a record's other fields, to tell apart records with the same text, whatever files they are in. #}
{% macro record_hash() -%}
{{ seeded_hash('id', 'source', 'url', 'meta') }}
{%- endmacro %}

{# Return an `order by` list that puts the copy to keep first: `order_by`, and then `text_hash` and `record_hash`. #}
{% macro survivor_order(order_by=none) -%}
{% for term in _as_list(order_by) %}{{ term }}, {% endfor -%}
{{ seeded_hash('text_hash') }}, record_hash, doc_id
{%- endmacro %}

{#
  Return the rows of `duplicates` for documents whose `key`, or list of keys, equals another's. Null matches nothing,
  and neither does an id or an address in which personal data was masked. With `within`, one copy stays for each of
  its values.
#}
{% macro exact_duplicates(documents, key='text', order_by=none, protected=none, kind='exact', within=none) -%}
with keyed as (
    select
        *,
        md5(text) as text_hash,
        {{ record_hash() }} as record_hash,
        {% for term in _as_list(key) -%}
        {{ 'text_hash' if term == 'text' else 'md5(' ~ _unless_masked(term) ~ ')' }}{{ ' || ' if not loop.last }}
        {%- endfor %} as cluster
    from {{ documents }}
    {%- if key == 'text' and adapter.type() == 'duckdb' %}
    -- A quick hash spares most texts their md5. On Spark this join would shuffle them.
    semi join (
        select doc_id
        from (select doc_id, hash(text) as quick_hash from {{ documents }})
        qualify count(*) over (partition by quick_hash) > 1
    ) as suspects using (doc_id)
    {%- endif %}
)

select doc_id, id, kept_doc_id, kept_id, {{ sql_string(kind) }} as kind, cast(1 as double) as similarity
from ({{ _later_copies('keyed', order_by, protected, within) }})
{%- endmacro %}

{#
  Return the rows of `duplicates` for `clusters` of `text_hash`es. `documents` has `text_hash` and `record_hash`.
  `features` has a row for each text in a cluster, and `similarity` compares its rows `removed` and `kept`.
#}
{% macro cluster_duplicates(documents, clusters, features, similarity, order_by=none, protected=none, kind='near', within=none) -%}
with clustered as (
    select documents.*, coalesce(root, text_hash) as cluster
    from {{ documents }} as documents
    left join {{ clusters }} on member = text_hash
)

select
    copies.doc_id,
    copies.id,
    kept_doc_id,
    kept_id,
    case when copies.text_hash = kept_text_hash then 'exact' else {{ sql_string(kind) }} end as kind,
    case when copies.text_hash = kept_text_hash then cast(1 as double) else {{ similarity }} end as similarity
from ({{ _later_copies('clustered', order_by, protected, within) }}) as copies
left join {{ features }} as removed on removed.text_hash = copies.text_hash
left join {{ features }} as kept on kept.text_hash = kept_text_hash
{%- endmacro %}

{#
  Combine the rows of several stages of `duplicates`. Where a later stage removed a survivor, the document that stays
  for that one takes its place.
#}
{% macro chained_duplicates(stages) -%}
{% if stages | length == 1 -%}
select * from {{ stages[0] }}
{%- else -%}
select earlier.* replace (
    coalesce(later.kept_doc_id, earlier.kept_doc_id) as kept_doc_id,
    case when later.doc_id is null then earlier.kept_id else later.kept_id end as kept_id
)
from ({{ chained_duplicates(stages[:-1]) }}) as earlier
left join {{ stages[-1] }} as later on later.doc_id = earlier.kept_doc_id
union all by name
select * from {{ stages[-1] }}
{%- endif %}
{%- endmacro %}

{#
  Return one text to group by, from an SQL expression or a list of them. Null is a value like any other.
  Example: select {{ group_key(['1', 'null']) }} = {{ group_key(['null', '1']) }} => false
#}
{% macro group_key(terms) -%}
{% for term in _as_list(terms) %}coalesce(md5(cast({{ term }} as varchar)), '-'){{ ' || ' if not loop.last }}{% endfor %}
{%- endmacro %}

{#
  Select every document but the first of its `cluster`. Those that are `protected` come first, all stay, and count in
  every group.
#}
{% macro _later_copies(documents, order_by, protected, within) -%}
select
    doc_id,
    id,
    text_hash,
    first_value(doc_id) over in_cluster as kept_doc_id,
    first_value(id) over in_cluster as kept_id,
    first_value(text_hash) over in_cluster as kept_text_hash
from {% if within -%}
(
    select *, case
        when not bool_or(({{ protected or 'false' }}) is true) over (partition by coalesce(cluster, doc_id)) then {{ group_key(within) }}
    end as copy_group
    from {{ documents }}
)
{%- else %}{{ documents }}{% endif %}
window in_cluster as (
    partition by coalesce(cluster, doc_id){{ ', copy_group' if within }}
    order by {% if protected %}({{ protected }}) is true desc, {% endif %}{{ survivor_order(order_by) }}
)
qualify doc_id <> kept_doc_id{% if protected %} and ({{ protected }}) is not true{% endif %}
{%- endmacro %}

{% macro _unless_masked(term) -%}
  {%- set key = 'cast(' ~ term ~ ' as varchar)' -%}
  {%- if '(text' in term or _pii_action() not in ['mask', 'drop'] -%}
    {{ key }}
  {%- else -%}
    case when not {{ _holds_mask(key) }} then {{ key }} end
  {%- endif -%}
{%- endmacro %}
