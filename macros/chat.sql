{#
  Return `messages` with each turn's content replaced by an expression over `turn`. `arguments` does the same for the
  arguments of its tool calls, as an expression over `tool_call.function.arguments`. `others` maps further fields,
  such as `reasoning`, to their expressions.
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
  Apply a step, written as SQL over `text`, to the text and to what each turn of a chat says. Use it in
  `select * replace (...)`.
#}
{% macro each_text(step) -%}
{% set reasoning = {'reasoning': with_columns_as(step, {'text': 'turn.reasoning'})} if 'chosen' in turn_columns() else {} -%}
{{ step }} as text
{%- for column in turn_columns() %},
{{ each_turn(with_columns_as(step, {'text': 'turn.content'}), messages=column, others=reasoning) }} as {{ column }}
{%- endfor %}
{%- endmacro %}

{# List which of `messages`, `chosen` and `rejected` the model's parents have, as a Jinja list. #}
{% macro turn_columns() %}
  {{ return(['messages'] + ['chosen', 'rejected'] | select('in', _chat_columns()) | list) }}
{% endmacro %}

{# Return the turns of a chat, or of a pair's prompt with its `chosen` or its `rejected` answer. #}
{% macro conversation(answer='chosen') -%}
{% if answer in _chat_columns() -%}
case when messages is null or {{ answer }} is null then messages else list_concat(messages, {{ answer }}) end
{%- else %}messages{% endif %}
{%- endmacro %}

{# Return every turn of a chat. Those of a pair's `rejected` answer come last. #}
{% macro all_turns() -%}
{% if 'rejected' in _chat_columns() -%}
case when rejected is null then {{ conversation() }} else list_concat({{ conversation() }}, rejected) end
{%- else %}{{ conversation() }}{% endif %}
{%- endmacro %}

{#
  Return the turns that have one of the `roles`.
  Example: len({{ turns_of('user', "[{'role': 'user'}, {'role': 'assistant'}]") }}) => 1
#}
{% macro turns_of(roles, messages=none) -%}
list_filter({{ messages or conversation() }}, lambda one: one.role in (
    {%- for role in _as_list(roles) %}{{ sql_string(role) }}{{ ', ' if not loop.last }}{% endfor -%}
))
{%- endmacro %}

{# Return the answers that a model is to learn: none of a pair's prompt or of a chat labelled bad, and none of weight 0. #}
{% macro learned_answers() -%}
list_filter({{ weighted_turns() }}, lambda one: one.role = 'assistant'
    {{- ' and coalesce(one.weight, 1) <> 0' if 'chosen' in _chat_columns() }})
{%- endmacro %}

{#
  Return the turns of `conversation`, with a weight of 0 for those of a pair's prompt and of a chat that is labelled
  bad.
#}
{% macro weighted_turns() -%}
{% set unlearned = 'list_transform(messages, lambda turn: struct_update(turn, weight := cast(0 as double)))' -%}
{% if 'chosen' in _chat_columns() or 'label' in _chat_columns() -%}
case
    {%- if 'chosen' in _chat_columns() %} when messages is not null and chosen is not null then list_concat({{ unlearned }}, chosen){% endif %}
    {%- if 'label' in _chat_columns() %} when not label then {{ unlearned }}{% endif %} else messages end
{%- else %}messages{% endif %}
{%- endmacro %}

{#
  Return a chat's turns, label and tools as one JSON text, which the `chat_` functions take. It is null for other
  documents.
#}
{% macro chat_json() -%}
case when messages is not null then cast(to_json({
    {%- for column in ['messages'] + _chat_columns() %}'{{ column }}': {{ column }}, {% endfor %}'meta': meta}) as varchar) end
{%- endmacro %}

{# Render a chat as text, in the form that a source gives it: `role: content`, with any reasoning and tool calls. #}
{% macro render_chat(messages=none) -%}
array_to_string(list_transform({{ messages or conversation() }}, lambda turn: turn.role || ': ' || concat_ws(chr(10),
  '<think>' || chr(10) || nullif({{ _reasoning() }}, '') || chr(10) || '</think>',
  nullif(turn.content, ''),
  array_to_string(list_transform(
    turn.tool_calls, lambda tool_call: tool_call.function.name || '(' || tool_call.function.arguments || ')'
  ), chr(10))
)), chr(10) || chr(10))
{%- endmacro %}

{# Return `text`, followed by a pair's rejected answer, which is exported too but is no part of the text. #}
{% macro text_with_rejected() -%}
{% if 'rejected' in _chat_columns() -%}
case when rejected is null then text else concat_ws(chr(10) || chr(10), text, {{ render_chat('rejected') }}) end
{%- else %}text{% endif %}
{%- endmacro %}

{# Return a chat's text without its system prompt, which many chats share. Any other text stays as it is. #}
{% macro without_system_prompt(text='text', messages=none) -%}
{% set turns = 'list_filter(' ~ (messages or conversation()) ~ ", lambda one: one.role not in ('system', 'developer'))" -%}
coalesce(nullif({{ render_chat(turns) }}, ''), {{ text }})
{%- endmacro %}

{#
  Return whether the roles are in order: any system turns, then the user and the assistant by turns, ending with the
  assistant. Tool results follow a turn of the assistant. It is null for a text that is no chat.
  Example: {{ roles_in_order("[{'role': 'user'}, {'role': 'user'}, {'role': 'assistant'}]") }} => false
#}
{% macro roles_in_order(messages=none) -%}
regexp_full_match(
    array_to_string(list_transform({{ messages or conversation() }}, lambda turn: turn.role), ' ') || ' ',
    '((system|developer) )*(user assistant ((tool )+(user )?assistant )*)+'
)
{%- endmacro %}

{#
  Count the turns that have neither words nor a tool call.
  Example: {{ empty_turns("[{'content': ' ', 'tool_calls': []}, {'content': '', 'tool_calls': [1]}]") }} => 1
#}
{% macro empty_turns(messages=none) -%}
len(list_filter({{ messages or conversation() }}, lambda turn:
    not regexp_matches(coalesce(turn.content, ''), '[^\s\pZ]') and coalesce(len(turn.tool_calls), 0) = 0
))
{%- endmacro %}

{#
  List the length in characters of each turn, or of each by one role. Use `len`, `list_min` or `list_max` on it.
  Example: {{ turn_lengths('user', "[{'role': 'user', 'content': 'Hi'}, {'role': 'assistant', 'content': 'Yes'}]") }} => [2]
#}
{% macro turn_lengths(role=none, messages=none) -%}
list_transform(
    {{ turns_of(role, messages) if role else messages or conversation() }},
    lambda turn: coalesce(length(turn.content), 0)
)
{%- endmacro %}

{#
  List the chat columns that all parents have. A project may select fewer than a source has, or use `label` for
  something of its own.
#}
{% macro _chat_columns() %}
  {% set parents = parent_types() | selectattr('messages', 'defined') | list %}
  {% set found = [] %}
  {% for name, ending in [('chosen', ')[]'), ('rejected', ')[]'), ('label', 'BOOLEAN')] if parents %}
    {% set lacking = [] %}
    {% for types in parents if not types.get(name, '').endswith(ending) %}{% do lacking.append(types) %}{% endfor %}
    {% do found.append(name) if not lacking %}
  {% endfor %}
  {{ return(found) }}
{% endmacro %}

{# Read a turn's reasoning by way of JSON, since turns that a model builds itself need not have the field. #}
{% macro _reasoning() -%}
(to_json(turn) ->> 'reasoning')
{%- endmacro %}
