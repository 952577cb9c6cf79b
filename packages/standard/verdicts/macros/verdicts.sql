{# Return the rows of a model with `source_doc_id`, which names the source's document, also for a piece of one. #}
{% macro _with_source_doc_id(model) -%}
(select *, coalesce({{ (parent_columns(model) | reverse | list + ['doc_id']) | join(', ') }}) as source_doc_id from {{ model }})
{%- endmacro %}
