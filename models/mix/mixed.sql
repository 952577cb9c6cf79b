{{ config(
    materialized='external',
    export=var('export_formats'),
    split_by='split' if var('splits') else none,
    shard_size=var('shard_size'),
) }}

-- depends_on: {{ ref('mix_report') }}

select
    doc_id, id, documents.source, url, text, meta, file, record, license, language,
    position, split, epoch, messages, phase{{ ', is_contaminated' if var('on_contamination') == 'flag' }}
from {{ ref('decontaminated') }} as documents
join {{ ref('mix_plan') }} using (doc_id)
order by position
