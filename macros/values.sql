{# Quote any text as a SQL string. #}
{% macro sql_string(value) -%}
'{{ value | string | replace("'", "''") }}'
{%- endmacro %}

{# Quote a text, or a list of texts, for use after `in`. #}
{% macro sql_strings(values) -%}
({% for value in _as_list(values) %}{{ sql_string(value) }}{{ ', ' if not loop.last }}{% else %}null{% endfor %})
{%- endmacro %}

{# Return a hash of the expressions and the var `seed`, for shuffling and sampling. It is text. #}
{% macro seeded_hash() -%}
md5(concat_ws(':', {{ sql_string(var('seed', 1)) }}, {{ varargs | join(', ') }}))
{%- endmacro %}

{# Read a var that must be a number. #}
{% macro number_var(name, at_least=none, at_most=none) %}
  {{ return(_number(name, var(name), at_least, at_most)) }}
{% endmacro %}

{# Read a var that must be a whole number. #}
{% macro whole_var(name, at_least=none, at_most=none) %}
  {% if var(name) is float %}
    {{ exceptions.raise_compiler_error('`' ~ name ~ '` is ' ~ var(name) ~ ', and must be a whole number') }}
  {% endif %}
  {{ return(number_var(name, at_least, at_most)) }}
{% endmacro %}

{# Read a var that holds an amount above 0, like 5000000, 5e6 or 5M. The letters are K, M, B and T. #}
{% macro amount_var(name) %}
  {% set written = var(name) | string | replace('_', '') | upper %}
  {% set factor = {'K': 10**3, 'M': 10**6, 'B': 10**9, 'T': 10**12}.get(written[-1:]) %}
  {% set amount = (written[:-1] if factor else written) | float(0) * (factor or 1) %}
  {% if not 1 <= amount <= 1e18 %}
    {{ exceptions.raise_compiler_error('`' ~ name ~ '` is "' ~ var(name) ~ '", and must be an amount like 500M or 10B') }}
  {% endif %}
  {{ return(amount | round | int) }}
{% endmacro %}

{# Read a var that holds SQL: one expression, a list of them, or null. It gives a list. #}
{% macro sql_var(name) %}
  {% set value = var(name) or [] %}
  {% set terms = value if value is sequence and value is not string and value is not mapping else [value] %}
  {% if terms | reject('string') | list %}
    {{ exceptions.raise_compiler_error('`' ~ name ~ '` is ' ~ value ~ ', and must be SQL as text, or a list of such texts') }}
  {% endif %}
  {{ return(terms) }}
{% endmacro %}

{# Read a var that is on or off, as `true` or `false`. #}
{% macro switch_var(name) -%}
{{ 'true' if var(name) else 'false' }}
{%- endmacro %}

{# Read a var that must not be null. `meaning` tells the user what to set it to. #}
{% macro required_var(name, meaning) %}
  {% if var(name) is none %}
    {{ exceptions.raise_compiler_error('the var `' ~ name ~ '` is not set. In project.yml or with --vars, set it to ' ~ meaning) }}
  {% endif %}
  {{ return(var(name)) }}
{% endmacro %}

{# Read a var that must be one of `choices`. #}
{% macro choice_var(name, choices) %}
  {{ return(_choice(name, var(name), choices)) }}
{% endmacro %}

{% macro _choice(name, value, choices) %}
  {% if value not in choices %}
    {{ exceptions.raise_compiler_error('`' ~ name ~ '` has "' ~ value ~ '", and takes one of: ' ~ choices | join(', ')) }}
  {% endif %}
  {{ return(value) }}
{% endmacro %}

{% macro _number(name, value, at_least=none, at_most=none) %}
  {# YAML reads 1e-4 as text. #}
  {% set value = value | float(value) if value is string and 'e-' in value else value %}
  {% if value is not number or value is boolean %}
    {{ exceptions.raise_compiler_error('`' ~ name ~ '` is "' ~ value ~ '", and must be a number') }}
  {% elif at_least is not none and value < at_least %}
    {{ exceptions.raise_compiler_error('`' ~ name ~ '` is ' ~ value ~ ', and must be ' ~ at_least ~ ' or more') }}
  {% elif at_most is not none and value > at_most %}
    {{ exceptions.raise_compiler_error('`' ~ name ~ '` is ' ~ value ~ ', and must be ' ~ at_most ~ ' or less') }}
  {% endif %}
  {{ return(value) }}
{% endmacro %}

{% macro _as_list(values) %}
  {{ return([values] if values is string else values or []) }}
{% endmacro %}

{#
  Return three short documents, for trying a macro in `etl show --inline`.
  Example: select list(text order by id) from {{ example_documents() }} => ['She ran.', 'He sat. We ate.', 'The rain fell all day.']
#}
{% macro example_documents() -%}
(select md5(id) as doc_id, * from (
    values ('a', 'web', 'She ran.'), ('b', 'web', 'He sat. We ate.'), ('c', 'book', 'The rain fell all day.')
) as examples(id, source, text))
{%- endmacro %}

{#
  Return whether `language` is one of those that the var lists, in any case and any form of ISO 639: de, deu or ger.
  An unknown code is an error, and null allows all.
#}
{% macro in_languages(name) -%}
{{ _language_is(var(name)) if var(name) else 'true /* off */' }}
{%- endmacro %}

{% macro _language_is(written) -%}
  {%- set codes = sql_strings(language_codes(written, is_cld2=not var('language_model', none))) -%}
  {%- if var('language_model', none) -%}
    {#- A language in a script that is not its usual one has a code like sr-Latn. -#}
    (language in {{ codes }}
    {%- set names = (written | string).replace(',', ' ').split() if written is string else written -%}
    {%- set in_any_script = [] -%}
    {%- for name in names if '_' not in name | string and '-' not in name | string %}{% do in_any_script.append(name) %}{% endfor -%}
    {%- if in_any_script %} or split_part(language, '-', 1) in {{ sql_strings(language_codes(in_any_script, is_cld2=false)) }}{% endif %})
  {%- else -%}
    language in {{ codes }}
  {%- endif -%}
{%- endmacro %}
