{{ config(materialized='ephemeral') }}

select *
from {{ ref('dedup_input') }}
join (select doc_id, text_hash, record_hash from {{ ref('signatures') }}) using (doc_id)
{%- if var('duplicate_key') %}
anti join {{ ref('key_duplicates') }} using (doc_id)
{%- endif %}
