{{ config(allow_empty=true) }}

{% for table in sources('raw') %}
select file, line, reason, raw
from {{ table.rejected }}
{{ 'union all' if not loop.last }}
{% endfor %}
