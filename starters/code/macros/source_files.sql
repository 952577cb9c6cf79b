{# The licence that a file's first lines name after `SPDX-License-Identifier:`, or ''. #}
{% macro spdx_tag(text) -%}
regexp_extract(substr({{ text }}, 1, 2000), 'SPDX-License-Identifier: *([\w.+(][\w.+() -]*[\w+)])', 1)
{%- endmacro %}

{# What follows the last dot of a file's name, in lower case. A name without one, like Makefile, is taken whole. #}
{% macro extension_of(path) -%}
lower(regexp_extract({{ path }}, '[^./]*$'))
{%- endmacro %}

{# Whether a file's first 500 characters match the var `generated_pattern`. #}
{% macro looks_generated(text) -%}
{% if var('generated_pattern') %}regexp_matches(substr({{ text }}, 1, 500), {{ sql_string(var('generated_pattern')) }}){% else %}false{% endif %}
{%- endmacro %}
