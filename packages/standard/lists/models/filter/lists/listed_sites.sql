{{ config(materialized='external', enabled=true if var('blocklists') else false) }}

{% if var('blocklists') %}
select unnest(listed_addresses(entry)) as listed_site
from {{ source('lists', 'blocklists') }}
{% endif %}
