{% if seed_has_rows('takedowns') and row_count(ref('taken_down')) %}
{{ log('What is taken down leaves the corpus here. It is still in the store, until `etl purge`.', info=true) }}
{% endif %}

{% set survivors %}
select *
from {{ ref('filtered') }}
{{ without_taken_down() }}
anti join {{ ref('duplicates') }} using (doc_id)
{% endset %}

{% if not passage_vars() %}
{{ survivors }}
{% else %}
{{ config(materialized='external') }}

with survivors as ({{ survivors }})

from ({{ long_enough_without_cuts('survivors', ref('passage_cuts')) }})
{% endif %}
