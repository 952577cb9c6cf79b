{# The `language` and `language_score` of a text, from CLD2 or from the var `language_model`. #}
{% macro language_of(text) -%}
{% if var('language_model') %}fasttext_language({{ text }}, {{ ref('language_identifier') }}){% else %}detect_language({{ text }}){% endif %}
{%- endmacro %}
