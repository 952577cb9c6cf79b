{{ config(materialized='table', enabled=_quality_source() == 'quality_rubric' or _topic_source() == 'llm') }}

select doc_id, id, {{ _excerpt() }} as excerpt
from {{ input_of('scored') }} as documents
-- A scrap of text is not worth a call.
where length(text) >= 200
order by {{ seeded_hash("'judged'", 'documents.text') }}, doc_id
limit {{ whole_var('judged_examples', 1) }}
