{#
  Return a var whose name starts with `min_` or `max_` as SQL, with its overrides in `thresholds_by_source`, `thresholds_by_kind` and
  `thresholds_by_language`, of which the first wins. Null is no limit, and a rule that has none for any document is
  left out of its `where`.
#}
{% macro threshold(name) -%}
  {%- set branches, limits = [], [var(name)] -%}
  {%- for column in ['source', 'kind', 'language'] -%}
    {%- for owner, overrides in (var('thresholds_by_' ~ column, none) or {}).items() -%}
      {%- set keys = [name] if name in overrides else _wildcards_for(name, overrides) -%}
      {%- if keys -%}
        {%- do limits.append(overrides[keys[-1]]) -%}
        {%- do branches.append('when ' ~ _matches(column, owner) ~ ' then ' ~ _bound(name, overrides[keys[-1]])) -%}
      {%- endif -%}
    {%- endfor -%}
  {%- endfor -%}
  {%- if not limits | reject('none') | list -%}
    {{ _bound(name, none) }} /* off */
  {%- elif none in limits and not name.startswith(('min_', 'max_')) -%}
    {{ exceptions.raise_compiler_error('`' ~ name ~ '` is null for some documents, which needs a name that starts with min_ or max_ to tell which way it limits them; rename the var') }}
  {%- elif branches -%}
    case {{ branches | join(' ') }} else {{ _bound(name, var(name)) }} end
  {%- else -%}
    {{ _bound(name, var(name)) }}
  {%- endif -%}
{%- endmacro %}

{#
  Return whether a rule that was made for English spares a document. The rule applies only to English, and to the
  languages to which `thresholds_by_language` gives a limit of that name.
#}
{% macro language_is_spared(name) -%}
language <> 'en'
  {%- for code, overrides in (var('thresholds_by_language', none) or {}).items() if name in overrides or _wildcards_for(name, overrides) %} and not ({{ _language_is(code) }}){% endfor %}
{%- endmacro %}

{# Turn a rule off unless a var is true. It ends a rule in brackets: `and (n > 0 {{ only_if('my_var') }})`. #}
{% macro only_if(name) -%}
{{ 'or true /* off */' if not var(name) }}
{%- endmacro %}

{# Refuse an override that names no threshold or no kind, which would otherwise do nothing. #}
{% macro check_threshold_names() -%}
  {%- for column in ['source', 'kind', 'language'] -%}
    {%- for owner, overrides in (var('thresholds_by_' ~ column, none) or {}).items() -%}
      {%- do _choice('thresholds_by_kind', owner, ['web', 'book', 'code', 'chat']) if column == 'kind' and '*' not in owner -%}
      {%- do _language_is(owner) if column == 'language' -%}
      {%- for name in overrides if not (column == 'language' and name == 'stop_words') -%}
        {%- if '*' not in name -%}
          {%- do var(name) -%}
          {%- if overrides[name] is iterable and overrides[name] is not string -%}
            {{ exceptions.raise_compiler_error('`' ~ name ~ '` is no threshold, so thresholds_by_' ~ column ~ ' cannot set it') }}
          {%- endif -%}
        {%- elif not var_names(name) -%}
          {{ exceptions.raise_compiler_error('`' ~ name ~ '` in thresholds_by_' ~ column ~ ' matches no var') }}
        {%- endif -%}
      {%- endfor -%}
    {%- endfor -%}
  {%- endfor -%}
{%- endmacro %}

{# Return a document's kind: that of its declared source, unless that is web and `source_kinds` knows better. #}
{% macro document_kind() -%}
case
  when kind <> 'web' then kind
  {%- for kind, patterns in (var('source_kinds', none) or {}).items() %}
  {%- for pattern in _as_list(patterns) %}
  when {{ _matches('source', pattern) }} then {{ sql_string(_choice('source_kinds', kind, ['web', 'book', 'code', 'chat'])) }}
  {%- endfor %}
  {%- endfor %}
  else 'web'
end
{%- endmacro %}

{% macro _bound(name, value) %}
  {% if value is none %}
    {{ return("cast('-inf' as double)" if name.startswith('min_') else "cast('inf' as double)") }}
  {% endif %}
  {{ return(_number(name, value)) }}
{% endmacro %}

{% macro _matches(column, pattern) -%}
  {%- if column == 'language' -%}
    {{ _language_is(pattern) }}
  {%- elif '*' in pattern -%}
    {%- set escaped = pattern | replace('!', '!!') | replace('%', '!%') | replace('_', '!_') -%}
    {{ column }} like {{ sql_string(escaped | replace('*', '%')) }}{{ " escape '!'" if escaped != pattern }}
  {%- else -%}
    {{ column }} = {{ sql_string(pattern) }}
  {%- endif -%}
{%- endmacro %}

{% macro _wildcards_for(name, patterns) %}
  {% set found = [] %}
  {% for pattern in patterns if '*' in pattern %}
    {% set start, _, end = pattern.partition('*') %}
    {% do found.append(pattern) if name.startswith(start) and name.endswith(end) %}
  {% endfor %}
  {{ return(found) }}
{% endmacro %}
