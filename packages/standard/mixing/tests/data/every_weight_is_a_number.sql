{{ config(enabled=var('mix_weight') is not none) }}

select doc_id, weight, 'make mix_weight give a number from 0 to 1000 for every document, as with coalesce and least' as fix
from {{ ref('mix_documents') }}
where (weight between 0 and 1000) is not true
