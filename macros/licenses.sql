{#
  Return the licence if `allowed` does not cover it, and otherwise null. Case does not matter, and `*` matches
  anything, so `CC-BY-*` covers `CC-BY-NC-4.0` too. Licences that are joined by `AND` must each be allowed.
  Example: {{ disallowed_license(['mit', 'BSD-*'], "'BSD-3-Clause AND MIT'") }} is null => true
  Example: {{ disallowed_license(['mit', 'BSD-*'], "'BSD-3-Clause AND GPL-3.0'") }} => 'BSD-3-Clause AND GPL-3.0'
#}
{% macro disallowed_license(allowed, license='license') -%}
  {%- set names = [allowed] if allowed is string else allowed -%}
  {%- if names is not sequence or names is mapping or names | reject('string') | list -%}
    {{ exceptions.raise_compiler_error('the allowed licences are ' ~ allowed ~ ', and must be a list of names, like [MIT, CC0-1.0]') }}
  {%- endif -%}
  {%- set patterns = [] -%}
  {%- for name in names -%}
    {%- set pattern -%}
      {%- for letter in name | trim | lower -%}
        {{ '.*' if letter == '*' else '\\' ~ letter if letter in '\\.+?()[]{}|^$' else letter }}
      {%- endfor -%}
    {%- endset -%}
    {%- do patterns.append(pattern | replace(' and ', '\\n')) -%}
  {%- endfor -%}
  {#- Each licence gets a line of its own, since `.*` stops at the end of one. -#}
  {%- set one = '(' ~ patterns | join('|') ~ ')' -%}
  {%- set stated = 'coalesce(' ~ license ~ ", 'unknown')" -%}
case
  when not regexp_full_match(replace(lower({{ stated }}), ' and ', chr(10)), {{ sql_string(one ~ '(\\n' ~ one ~ ')*') }})
  then {{ stated }}
end
{%- endmacro %}
