{{ config(materialized='external') }}

{% set is_reweighted = var('max_identity_weight') != 1 %}
{% if var('on_biased_filter') == 'fail' %}
-- depends_on: {{ ref('filter_bias') }}
{% endif %}

with weighted as (
    select
        token_counts.*,
        coalesce(by_source.weight, 1){{ ' * coalesce(by_identity.weight, 1)' if is_reweighted }} as weight,
        -- How far into its source's tokens a document's middle lies, in a seeded order.
        (sum(token_count) over in_order - token_count / 2) / sum(token_count) over (partition by source) as depth
    from {{ ref('token_counts') }}
    left join {{ ref('mix_weights') }} as by_source using (source)
    {%- if is_reweighted %}
    left join {{ ref('identity_weights') }} as by_identity using (doc_id)
    {%- endif %}
    window in_order as (
        partition by source order by {{ seeded_hash("'sample'", 'text_hash') }}, doc_id rows unbounded preceding
    )
),

-- With a weight of 2.5, epochs 0 and 1 hold the whole source, and epoch 2 its first half.
repeated as (
    select *, unnest(range(cast(ceil(weight - depth) as bigint))) as epoch
    from weighted
)

select
    doc_id,
    source,
    token_count,
    row_number() over (order by {{ seeded_hash('epoch', 'text_hash') }}, doc_id) - 1 as position,
    'train' as split,
    epoch
from repeated
