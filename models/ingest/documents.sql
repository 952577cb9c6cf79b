{% for table in sources('raw') %}
select doc_id, id, source, url, text, meta, file, record, license, {{ document_kind() }} as kind, messages
from {{ table }}
{{ 'union all' if not loop.last }}
{% endfor %}
