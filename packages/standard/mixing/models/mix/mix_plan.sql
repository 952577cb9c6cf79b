{{ config(materialized='external') }}

{% set bundles = 'bundle, place_in_bundle, ' if _kept_together() %}

-- Each group's documents stand in a line: the highest priority first, and otherwise in a seeded order.
with drawn as (
    select
        *,
        0 - coalesce(priority, -1e308) as standing,
        {{ seeded_hash("'sample'", 'text_hash') }} as draw,
        substr(draw, 1, 4) as draw_bucket
    from {{ ref('mix_documents') }}
    where split = 'train' and weight > 0
),

-- How far along the line a document's middle lies, from 0 to 1.
lined_up as (
    {%- if var('mix_weight') is none %}
    select *, (running_total - size / 2) / total as depth
    {%- else %}
    -- A weight that only one document has makes a line of its own. A random point in it then rounds 0.3 up three times in ten.
    select *, (running_total - size * {{ seeded_uniform("'weight'", 'text_hash') }}) / total as depth
    {%- endif %}
    from ({{ running_totals('drawn', 'size', ['standing', 'draw_bucket'], 'draw, doc_id', per=['mix_group', 'weight']) }})
),

phases as (
    select phase, mix_group, epochs, lag(epochs, 1, 0) over (partition by mix_group order by phase) as earlier_epochs
    from {{ ref('mix_targets') }}
),

-- With 2.5 epochs, epochs 0 and 1 hold the whole line, and epoch 2 its first half. A phase goes on where the last ended.
uses as (
    select doc_id, source, mix_group, token_count, text_hash, {{ bundles }}split, phase, unnest(range(
        cast(ceil(weight * earlier_epochs - depth) as bigint), cast(ceil(weight * epochs - depth) as bigint)
    )) as epoch
    from lined_up
    join phases using (mix_group)

    union all

    select doc_id, source, mix_group, token_count, text_hash, {{ bundles }}split, 1 as phase, 0 as epoch
    from {{ ref('mix_documents') }}
    where split <> 'train' and weight > 0
      and mix_group not in (select mix_group from {{ ref('mix_targets') }} group by mix_group having max(share) = 0)
),

shuffled as (
    select
        *,
        split <> 'train' as is_held_out,
        {{ seeded_hash('epoch', 'coalesce(bundle, text_hash)' if bundles else 'text_hash') }} as draw,
        substr(draw, 1, 4) as draw_bucket
    from uses
)

select doc_id, source, token_count, running_total - 1 as position, split, epoch, phase, mix_group
from ({{ running_totals('shuffled', 1, ['is_held_out', 'split', 'phase', 'draw_bucket'],
    'draw, place_in_bundle, text_hash, doc_id' if bundles else 'draw, doc_id') }})
