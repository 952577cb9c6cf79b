{# A struct of a text's `tokens`. With the var `chat_template` it is of the chat's turns, and has a `loss_mask` too. #}
{% macro encoding_of(text) -%}
{% if var('chat_template') -%}
tokenize_turns({{ text }}, to_json(messages), {{ ref('tokenizer') }}, meta ->> 'tools')
{%- else -%}
{'tokens': tokenize({{ text }}, {{ ref('tokenizer') }})}
{%- endif %}
{%- endmacro %}
