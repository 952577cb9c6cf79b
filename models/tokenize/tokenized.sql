{{ config(
    materialized='external',
    export=['megatron'],
    split_by='split' if var('splits') else none,
    shard_size=var('shard_size'),
    sequence_length=var('sequence_length'),
    packing=var('packing'),
) }}

-- An encoding has `tokens`, and with a chat template also `loss_mask`.
with encoded as (
    select doc_id, id, {{ encoding_of('text') }} as encoding, position, split, epoch, phase
    from {{ ref('mixed') }}
)

select doc_id, id, encoding.*, position, split, epoch, phase
from encoded
