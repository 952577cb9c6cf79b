{{ config(materialized='external') }}

with entries as (
    select unnest(list_vocabulary({{ ref('tokenizer') }})) as entry
)

select entry.* from entries
