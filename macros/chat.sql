{#
  `messages` with each turn's content replaced by an expression over `turn`. `arguments` does the
  same for the arguments of its tool calls, as an expression over `tool_call.function.arguments`.
  `others` maps further fields, such as `name`, to their expressions.
#}
{% macro each_turn(content, arguments=none, messages='messages', others={}) -%}
list_transform({{ messages }}, lambda turn: struct_update(turn,
  content := {{ content }}
  {%- for field, value in others.items() %},
  "{{ field }}" := {{ value }}
  {%- endfor %}
  {%- if arguments %},
  tool_calls := list_transform(turn.tool_calls, lambda tool_call: struct_update(tool_call,
    "function" := struct_update(tool_call.function, arguments := {{ arguments }})
  ))
  {%- endif %}
))
{%- endmacro %}

{#
  In `select * replace (...)`: a cleaning step, written as SQL over `text`, for the text and for each turn of a chat.
  With `tool_calls`, it also goes over their arguments, which must stay valid JSON. With `in_code`, source files get
  that instead.
#}
{% macro each_text(step, tool_calls=false, in_code=none) -%}
{% if in_code %}case when kind = 'code' then {{ in_code }} else {{ step }} end{% else %}{{ step }}{% endif %} as text,
{{ each_turn(
    with_columns_as(step, {'text': 'turn.content'}),
    with_columns_as(step, {'text': 'tool_call.function.arguments'}) if tool_calls,
) }} as messages
{%- endmacro %}

{# As `each_text`, but it spares a tool's result and a turn with a code fence. Source files get `in_code` instead. #}
{% macro each_prose(step, in_code='text') -%}
case when kind = 'code' then {{ in_code }} else {{ step }} end as text,
{{ each_turn("case
    when turn.role = 'tool' or contains(turn.content, '```') then turn.content
    else " ~ with_columns_as(step, {'text': 'turn.content'}) ~ "
end") }} as messages
{%- endmacro %}

{# A chat as text, in the form that a source gives it: `role: content`, and a line for each tool call. #}
{% macro render_chat(messages='messages') -%}
array_to_string(list_transform({{ messages }}, lambda turn: turn.role || ': ' || concat_ws(chr(10),
  nullif(turn.content, ''),
  array_to_string(list_transform(
    turn.tool_calls, lambda tool_call: tool_call.function.name || '(' || tool_call.function.arguments || ')'
  ), chr(10))
)), chr(10) || chr(10))
{%- endmacro %}

{# A chat's text without its system prompt, which many chats share. Any other text as it is. #}
{% macro without_system_prompt(text='text', messages='messages') -%}
{% set turns = 'list_filter(' ~ messages ~ ", lambda one: one.role not in ('system', 'developer'))" -%}
coalesce(nullif({{ render_chat(turns) }}, ''), {{ text }})
{%- endmacro %}

{#
  Whether the roles are in order: any system turns, then the user and the assistant by turns, ending with the
  assistant. Tool results stand between two turns of the assistant. It is null for a text that is no chat.

  Example: {{ roles_in_order("[{'role': 'user'}, {'role': 'user'}, {'role': 'assistant'}]") }} => false
#}
{% macro roles_in_order(messages='messages') -%}
regexp_full_match(
    array_to_string(list_transform({{ messages }}, lambda turn: turn.role), ' ') || ' ',
    '((system|developer) )*(user assistant ((tool )+assistant )*)+'
)
{%- endmacro %}

{#
  How many turns have neither words nor a tool call.

  Example: {{ empty_turns("[{'content': ' ', 'tool_calls': []}, {'content': '', 'tool_calls': [1]}]") }} => 1
#}
{% macro empty_turns(messages='messages') -%}
len(list_filter({{ messages }}, lambda turn:
    not regexp_matches(coalesce(turn.content, ''), '[^\s\pZ]') and coalesce(len(turn.tool_calls), 0) = 0
))
{%- endmacro %}

{#
  The length in characters of each turn, or of each by one role. Use `len`, `list_min` or `list_max` on it.

  Example: {{ turn_lengths('user', "[{'role': 'user', 'content': 'Hi'}, {'role': 'assistant', 'content': 'Yes'}]") }} => [2]
#}
{% macro turn_lengths(role=none, messages='messages') -%}
list_transform(
    {% if role %}list_filter({{ messages }}, lambda one: one.role = {{ sql_string(role) }}){% else %}{{ messages }}{% endif %},
    lambda turn: coalesce(length(turn.content), 0)
)
{%- endmacro %}
