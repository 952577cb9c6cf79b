{{ config(materialized='external', allow_empty=true, enabled=true if var('blocklists') else false) }}

select doc_id, unnest(url_scopes(url)) as listed_site
from {{ ref('documents') }}
