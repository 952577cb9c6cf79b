{#
  Check that no chat has had only its `text` changed since `deduped`, or only its turns. Each export reads one of the
  two.
#}
{% test turns_follow_text(model) %}
{% set earlier = ref('deduped') %}
{% if 'messages' not in column_types(this) or 'messages' not in column_types(earlier) -%}
select 1 from {{ model }} where false
{%- else -%}
with chats as (
    select doc_id, md5(text) as text_hash, md5({{ render_chat() }}) as turns_hash
    from {{ model }}
    where messages is not null
),

originals as (
    select md5(text) as text_hash, md5({{ render_chat() }}) as turns_hash
    from {{ earlier }}
    where messages is not null
)

select distinct
    doc_id,
    case when has_old_text then 'its turns, but not its text' else 'its text, but not its turns' end as changed,
    'change both with each_text, or set messages to null' as fix
from chats
left join (select distinct text_hash, true as has_old_text from originals) as texts using (text_hash)
left join (select distinct turns_hash, true as has_old_turns from originals) as turns using (turns_hash)
where text_hash <> turns_hash and (has_old_text is null) <> (has_old_turns is null)
{%- endif %}
{% endtest %}
