{{ config(allow_empty=true) }}

with largest as (
    select kept_doc_id, count(*) + 1 as documents, min(similarity) as least_similarity
    from {{ ref('duplicates') }}
    {{ without_taken_down() }}
    group by kept_doc_id
    order by documents desc, kept_doc_id
    limit 100
)

select documents, least_similarity, kept_doc_id, id as kept_id, source as kept_source, substr(text, 1, 200) as opening
from largest
join {{ ref('dedup_input') }} on doc_id = kept_doc_id
order by documents desc, kept_doc_id
