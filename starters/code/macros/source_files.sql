{# Return the licence that a file's first lines name after `SPDX-License-Identifier:`, or ''. #}
{% macro spdx_tag(text) -%}
regexp_extract(substr({{ text }}, 1, 2000), 'SPDX-License-Identifier: *([\w.+(][\w.+() -]*[\w+)])', 1)
{%- endmacro %}

{# Return what follows the last dot of a file's name, in lower case. A name without one, like Makefile, is taken whole. #}
{% macro extension_of(path) -%}
lower(regexp_extract({{ path }}, '[^./]*$'))
{%- endmacro %}

{# Return whether a file's first 500 characters match the var `generated_pattern`. #}
{% macro looks_generated(text) -%}
{% if var('generated_pattern') %}regexp_matches(substr({{ text }}, 1, 500), {{ sql_string(var('generated_pattern')) }}){% else %}false{% endif %}
{%- endmacro %}

{#
  Return a file's repository, by the var `code_repository`. Without it, take the record's own field, or else the
  folder or archive that starts the file's path.
#}
{% macro repository_of() -%}
{% if var('code_repository') -%}
cast({{ var('code_repository') }} as varchar)
{%- else -%}
coalesce(
    {%- for field in ['repository', 'repo_name', 'repo', 'max_stars_repo_name'] %}
    json_extract_string(meta, '$.{{ field }}'),
    {%- endfor %}
    {% if var('code_path') == 'file' %}nullif(regexp_extract(file, '^([^/]+)/', 1), ''){% else %}null{% endif %}
)
{%- endif %}
{%- endmacro %}

{#
  Start each file with its path, where the var `keep_together` lays out a repository's files in a row. Use it after
  `select *`.
#}
{% macro with_path_header() -%}
{% if var('keep_together') %} replace (concat('File: ', {{ var('code_path') }}, chr(10), text) as text){% endif %}
{%- endmacro %}
