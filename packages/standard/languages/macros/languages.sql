{# The `language` and `language_score` of a text, from CLD2 or from the var `language_model`. #}
{% macro language_of(text) -%}
{% if var('language_model') %}fasttext_language({{ text }}, {{ ref('language_identifier') }}){% else %}detect_language({{ text }}){% endif %}
{%- endmacro %}

{# After `gopher.*` in `scored`: counts the `stop_words` that `thresholds_by_language` gives a language, in place of the English ones. #}
{% macro with_own_stop_words() -%}
  {%- set lists = {} -%}
  {%- for code, overrides in (var('thresholds_by_language') or {}).items() if overrides.get('stop_words') -%}
    {%- do lists.update({code | string: _as_list(overrides.stop_words) | map('string') | list}) -%}
  {%- endfor -%}
  {%- if lists -%}
    {{ ' ' }}replace (coalesce(listed_word_count(prose, detected.language, {{ sql_string(tojson(lists)) }}), gopher.stop_word_count) as stop_word_count)
  {%- endif -%}
{%- endmacro %}
