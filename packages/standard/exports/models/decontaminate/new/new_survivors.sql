{{ config(export=var('export_formats'), shard_size=var('shard_size'), allow_empty=true) }}

select *
from {{ input_of('mixed') }}
anti join {{ ref('seen_before') }} using (doc_id)
{%- for parent in parent_columns(input_of('mixed')) %}
anti join (select doc_id as {{ parent }} from {{ ref('seen_before') }}) using ({{ parent }})
{%- endfor %}
