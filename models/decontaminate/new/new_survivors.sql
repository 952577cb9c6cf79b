{{ config(export=var('export_formats'), shard_size=var('shard_size'), allow_empty=true) }}

select doc_id, id, source, url, text, meta, file, record, license, language, messages
from {{ ref('decontaminated') }}
anti join {{ ref('seen_before') }} using (doc_id)
{%- for parent in parent_columns(ref('decontaminated')) %}
anti join (select doc_id as {{ parent }} from {{ ref('seen_before') }}) using ({{ parent }})
{%- endfor %}
