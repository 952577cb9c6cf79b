{{ config(materialized='table', allow_empty=true) }}

with given as (
    select
        lower(trim(text_hash)) as text_hash,
        lower(trim(verdict)) as verdict,
        coalesce(lower(trim(enforced)), '') <> 'false' as is_enforced,
        note
    from {{ ref('verdicts') }}
),

hashed as (
    select doc_id, md5(coalesce(text, '')) as text_hash
    from {{ all_tables('raw') }}
)

select doc_id, text_hash, verdict, is_enforced, note
from hashed
join given using (text_hash)
