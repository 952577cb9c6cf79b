{{ config(materialized='external', allow_empty=true) }}

with seen as (
    select doc_id
    from {{ ref('signatures') }}
    semi join {{ source('earlier', 'signatures') }} as pinned using (text_hash)
)

select doc_id from seen
union
-- A new copy of an old page may be the one that survives.
select kept_doc_id from {{ ref('duplicates') }} semi join seen using (doc_id)
