{{ config(materialized='external', allow_empty=true, enabled=seed_has_rows('blocked_urls')) }}

with changed as (
    select doc_id, url
    from {{ ref('documents') }}
    where {{ redact_field('url') }} <> url
)

select doc_id, blocking_entry(url, {{ ref('blocklist') }}) as blocked_by
from changed
where blocked_by is not null
