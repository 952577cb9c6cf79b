{{ config(materialized='table') }}

with mixed as (
    select doc_id, sum(token_count) as mixed_tokens
    from {{ ref('mix_plan') }}
    group by doc_id
),

by_language as (
    select
        language,
        count(*) as documents,
        count(token_count) as kept,
        cast(coalesce(sum(token_count), 0) as bigint) as tokens,
        cast(coalesce(sum(mixed_tokens), 0) as bigint) as mixed_tokens
    from {{ ref('scored') }}
    left join (select doc_id, token_count from {{ ref('token_counts') }}) as counted using (doc_id)
    left join mixed using (doc_id)
    group by language
)

select
    *,
    round(tokens / sum(tokens) over (), 4) as natural_share,
    round(mixed_tokens / sum(mixed_tokens) over (), 4) as mixed_share
from by_language
order by tokens desc, language
