{# Return the documents of every table in a group of sources, or their rejected rows. Use it after `from`. #}
{% macro all_tables(group, rejected=false) -%}
  {%- set tables = sources(group) | map(attribute='rejected') | list if rejected else sources(group) -%}
  {%- for table in sources(group) if column_types(table) and 'doc_id' not in column_types(table) -%}
    {{ exceptions.raise_compiler_error('`' ~ table.name ~ '` is a plain table and holds no documents; declare it in another group than `' ~ group ~ '`') }}
  {%- endfor -%}
  {%- if tables | length == 1 -%}
    {{ tables[0] }}
  {%- else -%}
    (select * from {{ tables | join(' union all select * from ') }})
  {%- endif -%}
{%- endmacro %}
