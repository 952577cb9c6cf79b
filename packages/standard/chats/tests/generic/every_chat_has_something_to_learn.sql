{# Check that under a chat template each row has a token to learn, unless its chat is labelled bad. #}
{% test every_chat_has_something_to_learn(model) %}
{% set chats = ref('mixed') %}
{% if 'loss_mask' not in column_types(this) -%}
select 1 from {{ model }} where false
{%- else -%}
select doc_id, id
from {{ model }}
{%- if 'label' in _chat_columns() %}
anti join (select doc_id from {{ chats }} where not label) as bad using (doc_id)
{%- endif %}
where not list_contains(loss_mask, true)
{%- endif %}
{% endtest %}
