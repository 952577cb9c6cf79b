{{ config(
    materialized='external',
    export=var('export_formats'),
    split_by='split' if var('splits') else none,
    shard_size=var('shard_size'),
) }}

-- `mix_plan` has a row for each time that a document is in the mix. The gates of `mix_report` come first.
-- depends_on: {{ ref('mix_report') }}
select documents.*, plan.position, plan.split, plan.epoch, plan.phase
from {{ ref('decontaminated') }} as documents
inner join {{ ref('mix_plan') }} as plan using (doc_id)
order by position
