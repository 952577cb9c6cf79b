{#
  `messages` with each turn's content replaced by an expression over `turn`. `arguments` does the
  same for the arguments of its tool calls, as an expression over `tool_call.function.arguments`.
#}
{% macro each_turn(content, arguments=none, messages='messages') -%}
list_transform({{ messages }}, lambda turn: struct_update(turn,
  content := {{ content }}
  {%- if arguments %},
  tool_calls := list_transform(turn.tool_calls, lambda tool_call: struct_update(tool_call,
    "function" := struct_update(tool_call.function, arguments := {{ arguments }})
  ))
  {%- endif %}
))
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
