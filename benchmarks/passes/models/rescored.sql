with edited as (
    select doc_id, text || if(record % 10 = 0, {{ sql_string(var('ending')) }}, '') as text
    from {{ source('raw', 'corpus') }}
)

select doc_id, remembered_variety(text) as score from edited
