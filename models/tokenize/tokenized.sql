{{ config(
    materialized='external',
    export=['megatron'],
    split_by='split' if var('splits') else none,
    shard_size=var('shard_size'),
    sequence_length=var('sequence_length'),
    packing=var('packing'),
) }}

{% if var('chat_template') %}
with encoded as (
    select *, tokenize_turns(text, to_json(messages), {{ ref('tokenizer') }}, meta ->> 'tools') as encoding
    from {{ ref('mixed') }}
)

select doc_id, id, encoding.tokens, position, split, epoch, phase, encoding.loss_mask
from encoded
{% else %}
select doc_id, id, tokenize(text, {{ ref('tokenizer') }}) as tokens, position, split, epoch, phase
from {{ ref('mixed') }}
{% endif %}
