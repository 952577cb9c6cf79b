{{ config(materialized='external', export=['jsonl']) }}

select
    doc_id, id, documents.source, url, text, meta, file, record, license, language,
    position, split, epoch, messages{{ ', is_contaminated' if var('on_contamination') == 'flag' }}
from {{ ref('decontaminated') }} as documents
join {{ ref('mix_plan') }} using (doc_id)
order by position
