select * from {{ source('raw', 'corpus') }}
