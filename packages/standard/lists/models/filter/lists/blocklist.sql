{{ config(materialized='fitted', trainer='index_blocklist') }}

select * from {{ ref('blocked_urls') }}
