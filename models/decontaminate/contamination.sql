{{ config(materialized='table', allow_empty=true) }}

select
    doc_id,
    id,
    item,
    len(ngrams) as shared_ngrams,
    benchmark,
    matched_text,
    share,
    count(*) over (partition by doc_id) as items
from {{ ref('leaks') }}
qualify row_number() over (partition by doc_id order by len(ngrams) desc, share desc, benchmark, item, matched_text) = 1
