{#
  Return a struct of a text's `tokens`. With the var `chat_template` it encodes the chat's turns, and has a
  `loss_mask` too. Without a mask every token is learned, so a chat with an answer that must not be learned gets no
  tokens.
#}
{% macro encoding_of(text) -%}
{% if var('chat_template') -%}
tokenize_turns({{ text }}, to_json({{ weighted_turns() }}), {{ ref('tokenizer') }}, meta ->> 'tools')
{%- elif _has_bad_answer() -%}
{'tokens': case when {{ _has_bad_answer() }} then cast([] as integer[]) else tokenize({{ text }}, {{ ref('tokenizer') }}) end}
{%- else -%}
{'tokens': tokenize({{ text }}, {{ ref('tokenizer') }})}
{%- endif %}
{%- endmacro %}

{# Return the var `max_tokens`, or else `sequence_length` if the tokenizer is named and has a template for chats. #}
{% macro token_limit() -%}
{{ var('sequence_length') if var('max_tokens', none) is none and _can_count_chats() and var('sequence_length') else threshold('max_tokens') }}
{%- endmacro %}

{#
  Return the length of a chat in tokens, with the longer answer if it is a pair. It is null unless `token_limit` has a
  limit.
#}
{% macro chat_tokens() -%}
{% if '/* off */' in token_limit() -%}
cast(null as bigint)
{%- elif not _can_count_chats() -%}
{{ exceptions.raise_compiler_error('`max_tokens` needs the vars `tokenizer` and `chat_template`, since a tokenizer of our own is trained on what the filters keep') }}
{%- elif 'rejected' in turn_columns() -%}
greatest({{ _count_tokens(conversation()) }}, {{ _count_tokens('case when rejected is not null then ' ~ conversation('rejected') ~ ' end') }})
{%- else -%}
{{ _count_tokens(conversation()) }}
{%- endif %}
{%- endmacro %}

{% macro _count_tokens(turns) -%}
count_chat_tokens(to_json({{ turns }}), {{ ref('tokenizer') }}, meta ->> 'tools')
{%- endmacro %}

{% macro _can_count_chats() %}
  {{ return(true if var('tokenizer') and var('chat_template') else false) }}
{% endmacro %}

{% macro _has_bad_answer() -%}
{% if 'label' in _chat_columns() -%}
(messages is not null and (not label or len(list_filter({{ conversation() }}, lambda turn: turn.role = 'assistant' and turn.weight = 0)) > 0))
{%- endif %}
{%- endmacro %}
