{% set survivors %}
select *
from {{ ref('filtered') }}
anti join {{ ref('duplicates') }} using (doc_id)
{% endset %}

{% if not passage_vars() %}
{{ survivors }}
{% else %}
{{ config(materialized='external') }}

with survivors as ({{ survivors }})

from ({{ long_enough_without_cuts('survivors', ref('passage_cuts')) }})
{% endif %}
