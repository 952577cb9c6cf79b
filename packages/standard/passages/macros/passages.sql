{# Return the documents without the passages that the var `repeated_passages` cuts. Use it after `from`. #}
{% macro with_passages_cut(documents) -%}
{% if passage_vars() -%}
{{ config(materialized='external') -}}
({{ long_enough_without_cuts(documents, ref('passage_cuts')) }}) as {{ documents.name or 'documents' }}
{%- else %}{{ documents }}{% endif %}
{%- endmacro %}
