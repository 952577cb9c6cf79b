with tenth as (
    select * from {{ source('raw', 'corpus') }} where bucket(text) = 0
),

measured as (
    select doc_id, variety(text) as score from tenth
)

select doc_id from measured where score > 0.5
