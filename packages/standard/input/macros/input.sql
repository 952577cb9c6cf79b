{# After `from`: the documents of every table in a group of sources, or their rejected rows. #}
{% macro all_tables(group, rejected=false) -%}
  {%- set tables = sources(group) | map(attribute='rejected') | list if rejected else sources(group) -%}
  {%- if tables | length == 1 -%}
    {{ tables[0] }}
  {%- else -%}
    (select * from {{ tables | join(' union all select * from ') }})
  {%- endif -%}
{%- endmacro %}
