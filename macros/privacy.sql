{#
  Replace e-mail addresses in a text column. With `cautious`, an address must end in a country's or
  a common domain, which spares code such as `x@self.weight`.
#}
{% macro mask_emails(column, mask='<EMAIL>', cautious=false) -%}
  {%- set letters = 'A-Za-z0-9\\x{C0}-\\x{24F}' -%}
  {%- set ending = '(?i:[a-z]{2}|com|org|net|edu|gov|info|dev)\\b' if cautious else '[A-Za-z]{2,}' -%}
  {%- set address = '[' ~ letters ~ '._%+-]+@(?:[' ~ letters ~ '-]+\\.)+' ~ ending -%}
  {%- if mask is none -%}
    {{ column }}
  {%- else -%}
    case
      when contains({{ column }}, '@')
      then regexp_replace({{ column }}, '{{ address }}', {{ sql_string(mask | replace('\\', '\\\\')) }}, 'g')
      else {{ column }}
    end
  {%- endif -%}
{%- endmacro %}

{#
  The same for a text that may be JSON, and must stay valid: the `n` of `\n` starts no address. Each
  escape is fenced off with U+0001, which `repair_unicode` has removed from the text.
#}
{% macro mask_emails_in_json(column, mask='<EMAIL>') -%}
  {%- set fenced = "regexp_replace(" ~ column ~ ", '\\\\(?:u[0-9a-fA-F]{4}|[\\\\bfnrt])', '\\0' || chr(1), 'g')" -%}
  {%- if mask is none -%}
    {{ column }}
  {%- else -%}
    replace({{ mask_emails(fenced, mask) }}, chr(1), '')
  {%- endif -%}
{%- endmacro %}
