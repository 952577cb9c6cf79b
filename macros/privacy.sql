{#
  The text with its personal data masked or pseudonymized, as the vars `pii_action`, `pii_kinds` and `email_mask`
  say. Where the condition `is_code` holds, `x@self.weight` is no address.
#}
{% macro redact_pii(text, is_code='false') -%}
  {%- set action = _pii_action() -%}
  {%- if action == 'pseudonym' -%}
    pseudonymize_pii({{ text }}, {{ pii_kinds() }}, {{ is_code }})
  {%- elif action in ['mask', 'drop'] -%}
    mask_pii({{ text }}, {{ pii_kinds() }}, {{ is_code }}{{ _email_mask() }})
  {%- else -%}
    {{ text }}
  {%- endif -%}
{%- endmacro %}

{# `messages` with the same done to each turn's content, name, other fields and tool calls. #}
{% macro redact_turns(messages='messages') -%}
{% set unwrapping = sql_string('^\\{"[^"]*":(.*)\\}$') ~ ", '\\1', 's'" -%}
{{ each_turn(
  redact_pii('turn.content'),
  'regexp_replace(' ~ redact_pii(_named_arguments()) ~ ', ' ~ unwrapping ~ ')',
  messages,
  {'name': redact_pii('turn.name'), 'meta': redact_pii('turn.meta')},
) }}
{%- endmacro %}

{# The kinds that those vars name, as SQL for `find_pii`. #}
{% macro pii_kinds() -%}
  {%- set known = ['email', 'phone', 'ip', 'card', 'iban', 'ssn', 'rrn', 'secret'] -%}
  {%- set named, kinds = var('pii_kinds', 'all'), [] -%}
  {%- for kind in (known if named == 'all' else _as_list(named)) if _pii_action() -%}
    {%- do kinds.append(_choice('pii_kinds', kind, known)) if kind != 'email' or var('email_mask', '') is not none -%}
  {%- endfor -%}
  {{ sql_string('all' if kinds == known else kinds | join(', ')) }}
{%- endmacro %}

{#
  No personal data that those vars hide is left in the column, or in the turns and tool calls of `messages`. Set
  `messages` to null for a model without chats.
#}
{% test no_personal_data(model, column_name, messages='messages') %}
{% set masks = pii_kinds() ~ ', true' ~ _email_mask() %}
select doc_id, 'find_pii shows what; call redact_pii after your last edit' as fix
from {{ model }}
{% if _pii_action() in [none, 'count'] -%}
where false
{%- else -%}
where mask_pii({{ column_name }}, {{ masks }}) <> {{ column_name }}
{%- if messages %}
  or len(list_filter({{ messages }}, lambda turn:
    {%- for field in ['turn.content', 'turn.name', 'turn.meta'] %}
    mask_pii({{ field }}, {{ masks }}) <> {{ field }} or
    {%- endfor %}
    len(list_filter(turn.tool_calls, lambda tool_call:
      mask_pii({{ _named_arguments() }}, {{ masks }}) <> {{ _named_arguments() }}
    )) > 0
  )) > 0
{%- endif %}
{%- endif %}
{% endtest %}

{#
  Replace e-mail addresses in a text column. With `cautious`, an address must end in a country's or
  a common domain, which spares code such as `x@self.weight`. Unlike `mask_pii`, it can stand in a view.

  Example: {{ mask_emails("'a@example.org or B@Example.ORG'") }} => '<EMAIL> or <EMAIL>'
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
  As `mask_emails`, for a text that may be JSON and must stay valid: the `n` of `\n` starts no address. Call
  `repair_unicode` first, since U+0001 fences off each escape.
#}
{% macro mask_emails_in_json(column, mask='<EMAIL>') -%}
  {%- set fenced = "regexp_replace(" ~ column ~ ", '\\\\(?:u[0-9a-fA-F]{4}|[\\\\bfnrt])', '\\0' || chr(1), 'g')" -%}
  {%- if mask is none -%}
    {{ column }}
  {%- else -%}
    replace({{ mask_emails(fenced, mask) }}, chr(1), '')
  {%- endif -%}
{%- endmacro %}

{# A function's name, such as lookup_ssn, can tell what its arguments are. Together they are still JSON. #}
{% macro _named_arguments() -%}
('{"' || replace(tool_call.function.name, '"', '') || '":' || tool_call.function.arguments || '}')
{%- endmacro %}

{% macro _pii_action() %}
  {% set action = var('pii_action', none) %}
  {{ return(action if action is none else _choice('pii_action', action, ['mask', 'pseudonym', 'count', 'drop'])) }}
{% endmacro %}

{% macro _email_mask() -%}
  {%- if var('email_mask', none) not in [none, '<EMAIL>'] %}, map {'email': {{ sql_string(var('email_mask')) }}}{% endif -%}
{%- endmacro %}
