{{ config(materialized='table', allow_empty=true) }}

with compared as (
    select doc_id, id, benchmark_overlap(text, {{ ref('benchmark_ngrams') }}) as overlap
    from {{ ref('deduped') }}
)

select doc_id, id, overlap.item, overlap.shared_ngrams
from compared
where overlap.shared_ngrams > 0
