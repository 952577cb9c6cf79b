{# Return whether anything needs tokens: `tokenized`, a tokenizer that is named, or a mix that is measured in them. #}
{% macro counts_tokens() %}
  {% set is_measured = seed_has_rows('mix_shares') or seed_has_rows('mix_weights') or var('mix_budget') is not none
      or var('mix_weight') is not none or var('mix_temperature') != 1 or var('max_identity_weight') != 1 %}
  {% set is_asked = is_enabled('tokenized') or var('tokenizer') or var('balance_languages') %}
  {{ return(true if is_asked or (is_measured and var('mix_unit') == 'tokens') else false) }}
{% endmacro %}

{% macro _mix_unit() %}
  {% set unit = choice_var('mix_unit', ['tokens', 'documents']) %}
  {{ return(unit if counts_tokens() else 'documents') }}
{% endmacro %}

{% macro _kept_together() %}
  {% set terms = sql_var('keep_together') %}
  {% if terms | length > 2 %}
    {{ exceptions.raise_compiler_error('`keep_together` takes a group and at most one order within it, like [repository, file]') }}
  {% endif %}
  {{ return(terms) }}
{% endmacro %}
