{#
  Mask or pseudonymize a text's personal data, as the vars `pii_action`, `pii_kinds` and `email_mask` say. Where the
  condition `is_code` holds, `x@layer.weight` is no address.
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

{#
  Do what `redact_pii` does, for a column that is not prose: JSON such as `meta`, or an id, an address or a name.
  Numbers and harmless ids stay as they are.
#}
{% macro redact_field(column, is_code='false') -%}
  {%- set action = _pii_action() -%}
  {%- if action == 'pseudonym' -%}
    pseudonymize_field({{ column }}, {{ pii_kinds() }}, {{ is_code }}, {{ _is_label(column) }})
  {%- elif action in ['mask', 'drop'] -%}
    {{ _mask_field(column, is_code) }}
  {%- else -%}
    {{ column }}
  {%- endif -%}
{%- endmacro %}

{#
  Return the rows of `documents` with some masked fields restored: those that the SQL in `key` names, as the source
  group `raw` has them. Use it to group by an author or an address, since masking makes different values the same.
#}
{% macro as_read(documents, key) -%}
  {%- set words = (key | string | lower | replace('(', ' ') | replace(')', ' ') | replace(',', ' ') | replace('-', ' ')
    | replace('"', ' ') | replace(':', ' ') | replace('|', ' ') | replace('=', ' ')).split() -%}
  {%- set fields = ['id', 'source', 'url', 'file', 'meta'] | select('in', words) | list -%}
  {%- if not fields or _pii_action() not in ['mask', 'drop'] -%}
    {{ documents }}
  {%- else -%}
    {%- set id = parent_columns(documents) | last | default('doc_id') -%}
(
    select masked.* replace (
        {%- for field in fields %}
        case when {{ _holds_mask('masked.' ~ field) }} then coalesce(unmasked.{{ field }}, masked.{{ field }}) else masked.{{ field }} end as {{ field }}{{ ',' if not loop.last }}
        {%- endfor %}
    )
    from {{ documents }} as masked
    left join (
        select doc_id as read_doc_id, {{ fields | join(', ') }}
        from (
            {%- for table in sources('raw') %}
            select doc_id, {{ fields | join(', ') }} from {{ table }}{{ ' union all' if not loop.last }}
            {%- endfor %}
        )
        semi join (
            select {{ id }} as doc_id from {{ documents }}
            where {% for field in fields %}{{ _holds_mask(field) }}{{ ' or ' if not loop.last }}{% endfor %}
        ) as wanted using (doc_id)
    ) as unmasked on unmasked.read_doc_id = masked.{{ id }}
)
  {%- endif -%}
{%- endmacro %}

{# Return `messages` with personal data hidden in every field of each turn and of its tool calls. #}
{% macro redact_turns(messages='messages') -%}
{% set unwrapping = sql_string('^\\{"[^"]*":(.*)\\}$') ~ ", '\\1', 's'" -%}
list_transform({{ messages }}, lambda turn: struct_update(turn,
  "role" := {{ redact_field('turn.role') }},
  content := {{ redact_pii('turn.content') }},
  reasoning := {{ redact_pii(_reasoning()) }},
  "name" := {{ redact_pii('turn.name') }},
  tool_call_id := {{ redact_field('turn.tool_call_id') }},
  meta := {{ redact_field('turn.meta') }},
  tool_calls := list_transform(turn.tool_calls, lambda tool_call: struct_update(tool_call,
    id := {{ redact_field('tool_call.id') }},
    "function" := struct_update(tool_call.function,
      "name" := {{ redact_field('tool_call.function.name') }},
      arguments := regexp_replace({{ redact_field(_named_arguments()) }}, {{ unwrapping }})
    )
  ))
))
{%- endmacro %}

{# Return the kinds of personal data that the vars `pii_kinds` and `email_mask` ask for, as SQL for `find_pii`. #}
{% macro pii_kinds() -%}
  {%- set personal, kinds = ['email', 'phone', 'ip', 'card', 'iban', 'ssn', 'rrn', 'secret'], [] -%}
  {%- set groups = {'personal': personal, 'all': personal + ['private_ip', 'example_email']} -%}
  {%- for named in _as_list(var('pii_kinds', 'personal')) if _pii_action() -%}
    {%- do _choice('pii_kinds', named, groups | list + groups.all) -%}
    {%- for kind in groups.get(named, [named]) -%}
      {%- do kinds.append(kind) if not kind.endswith('email') or var('email_mask', '') is not none -%}
    {%- endfor -%}
  {%- endfor -%}
  {{ sql_string('personal' if kinds == personal else kinds | join(', ')) }}
{%- endmacro %}

{#
  Check that no personal data that the `pii_` vars hide is left in the column, nor in any other column of the model.
  Set `messages` to null for a model without chats.
#}
{% test no_personal_data(model, column_name, messages='messages') %}
{% if _pii_action() in [none, 'count'] -%}
select 1 from {{ model }} where false
{%- else -%}
{% set masks = pii_kinds() ~ ', true' ~ _email_mask() -%}
{% set types = column_types(this) -%}
{% set chats = [messages] + turn_columns()[1:] if messages in types else [] -%}
{% if 'meta' in types and not var('pii_in_meta', true) -%}
  {{ exceptions.warn('`pii_in_meta` is false, so personal data in the other fields of a record is exported') }}
{%- endif %}
with searched as (
    select
        {{ 'doc_id' if 'doc_id' in types else 'null as doc_id' }},
        case
            when mask_pii({{ column_name }}, {{ masks }}) <> {{ column_name }} then {{ sql_string(column_name) }}
            {%- for turns in chats %}
            when len(list_filter({{ turns }}, lambda turn:
                {%- for field in ['turn.content', _reasoning(), 'turn.name'] %}
                mask_pii({{ field }}, {{ masks }}) <> {{ field }} or
                {%- endfor %}
                {%- for field in ['turn.role', 'turn.tool_call_id', 'turn.meta'] %}
                {{ _mask_field(field, 'true') }} <> {{ field }} or
                {%- endfor %}
                len(list_filter(turn.tool_calls, lambda tool_call:
                    {%- for field in ['tool_call.id', 'tool_call.function.name'] %}
                    {{ _mask_field(field, 'true') }} <> {{ field }} or
                    {%- endfor %}
                    {{ _mask_field(_named_arguments(), 'true') }} <> {{ _named_arguments() }}
                )) > 0
            )) > 0 then {{ sql_string(turns) }}
            {%- endfor %}
            {%- for name, type in types.items() if ('VARCHAR' in type or 'JSON' in type)
                and name not in [column_name, messages] + chats and not name.endswith('doc_id')
                and (name != 'meta' or var('pii_in_meta', true)) %}
            {%- set column = '"' ~ name | replace('"', '""') ~ '"' %}
            {%- set value = column if type == 'VARCHAR' else 'cast(to_json(' ~ column ~ ') as varchar)' %}
            when {{ _mask_field(value, 'true') }} <> {{ value }} then {{ sql_string(name) }}
            {%- endfor %}
        end as found_in
    from {{ model }}
)
select doc_id, found_in, 'last call redact_pii on a text, and redact_field on the rest' as fix
from searched
where found_in is not null
{%- endif %}
{% endtest %}

{#
  Replace e-mail addresses in a text column. With `cautious`, an address must end in a country's or
  a common domain, which spares code such as `x@self.weight`. Unlike `mask_pii`, it can stand in a view, and it
  takes examples and git remotes for addresses.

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
  Do what `mask_emails` does, for a text that may be JSON and must stay valid: the `n` of `\n` starts no address. Call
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

{% macro _holds_mask(value) -%}
(regexp_matches({{ value }}, '(?i)(<|%3c)(email|phone|ip|card|iban|ssn|rrn|secret)(>|%3e)')
  {%- if _email_mask() and var('email_mask') %} or contains({{ value }}, {{ sql_string(var('email_mask')) }}){% endif %})
{%- endmacro %}

{#
  Wrap a call's arguments in a JSON object under the function's name, since a name such as lookup_ssn can tell what
  they are.
#}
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

{% macro _mask_field(column, is_code) -%}
mask_field({{ column }}, {{ pii_kinds() }}, {{ is_code }}, {{ _is_label(column) }}{{ _email_mask() }})
{%- endmacro %}

{% macro _is_label(column) -%}
  {%- set name = column.strip('"').rpartition('.')[2].rpartition('_')[2] -%}
  {{ 'true' if name in ['id', 'url', 'file', 'source', 'license', 'path'] else 'false' }}
{%- endmacro %}
