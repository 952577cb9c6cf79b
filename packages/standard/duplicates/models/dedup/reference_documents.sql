{{ config(materialized='external', enabled=true if var('reference') else false) }}

-- The corpus is in NFC by now, and a text in another form would not match it.
{% for table in (sources('reference') if var('reference') else []) %}
select * replace ({{ each_text('repair_unicode(text)', in_code='repair_source(text)') }})
from {{ table }}
{{ 'union all' if not loop.last }}
{% endfor %}
