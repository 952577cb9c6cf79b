{{ config(materialized='external') }}

{% set is_reweighted = var('max_identity_weight') != 1 %}
{% set together = _kept_together() %}
{% set parents = parent_columns(input_of('mixed')) %}
{% set split_key -%}
coalesce(
    cast({{ var('split_key') or 'null' }} as varchar),
    {%- if together %} cast({{ together[0] }} as varchar),{% endif %}
    {%- if 'messages' in column_types(input_of('mixed')) %} {{ turns_of('user', 'messages') }}[1].content,{% endif %}
    {%- for parent in parents %} {{ parent }}_hash,{% endfor %}
    {%- for parent in parents %} {{ parent }},{% endfor %} doc_id_hash, doc_id
)
{%- endset %}
{% if var('on_biased_filter') == 'fail' %}
-- depends_on: {{ ref('filter_bias') }}
{% endif %}

with described as (
    select
        doc_id,
        coalesce(cast({{ var('mix_by') }} as varchar), 'null') as own_group,
        cast({{ var('mix_priority') or 0 }} as double) as priority,
        {%- if var('mix_weight') is not none %}
        cast({{ var('mix_weight') }} as double) as own_weight,
        {%- endif %}
        {%- if var('dedup_within') %}
        {{ group_key(sql_var('dedup_within')) }} as copy_group,
        {%- endif %}
        {%- if together %}
        cast({{ together[0] }} as varchar) as bundle,
        coalesce(cast({{ together[1] or 'id' }} as varchar), '') as place_in_bundle,
        {%- endif %}
        {{ split_of(split_key, var('splits')) }} as split
    from {{ as_read(input_of('mixed'), var('split_key') if var('splits')) }} as decontaminated
    {%- if var('splits') %}
    -- What is cut from a text depends on the other documents, so the split follows the text before any cut.
    -- A piece of a document follows that document, and a chat follows its first question.
    {%- for id in ['doc_id'] + parents %}
    {%- if var('dedup_within') %}
    -- Near copies stay in other groups, and must share a split.
    left join (
        select doc_id as {{ id }}, coalesce(root, text_hash) as {{ id }}_hash
        from {{ ref('signatures') }}
        left join {{ ref('clusters') }} on member = text_hash
    ) using ({{ id }})
    {%- else %}
    left join (select doc_id as {{ id }}, text_hash as {{ id }}_hash from {{ ref('signatures') }}) using ({{ id }})
    {%- endif %}
    {%- endfor %}
    {%- endif %}
),

listed as (
    select distinct mix_group from {{ ref('mix_shares') }}
)

select
    {%- if var('dedup_within') %}
    -- The hash decides the place in the shuffle, where copies should not be neighbours.
    token_counts.* replace (md5(text_hash || copy_group) as text_hash),
    {%- else %}
    token_counts.*,
    {%- endif %}
    {%- if together %}
    bundle,
    place_in_bundle,
    {%- endif %}
    coalesce(listed.mix_group, others.mix_group, own_group) as mix_group,
    priority,
    split,
    {{ 'token_count' if _mix_unit() == 'tokens' else 1 }} as size,
    coalesce(by_source.weight, 1){{ ' * coalesce(by_identity.weight, 1)' if is_reweighted }}
        {{- ' * own_weight' if var('mix_weight') is not none }} as weight
from described
join {{ ref('token_counts') }} as token_counts using (doc_id)
left join {{ ref('mix_weights') }} as by_source using (source)
{%- if is_reweighted %}
left join {{ ref('identity_weights') }} as by_identity using (doc_id)
{%- endif %}
left join listed on listed.mix_group = own_group
left join listed as others on others.mix_group = '*'
