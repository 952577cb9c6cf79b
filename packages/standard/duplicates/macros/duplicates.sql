{#
  Return the hash that is equal for exact copies in `dedup_input`. For a chat it also covers what the text lacks, such
  as a rejected answer.
#}
{% macro compared_hash() -%}
md5(case when messages is null then text else text || chat_extras({{ chat_json() }}) end)
{%- endmacro %}

{# Return what the assistant says in a chat, in both answers of a pair. It is null for other documents. #}
{% macro compared_answers() -%}
{{ render_chat(turns_of('assistant', all_turns())) }}
{%- endmacro %}

{# Return how alike two rows of `shingle_samples` are, given their aliases. A chat is like no other kind of document. #}
{% macro near_similarity(one, other) -%}
case
    when {{ one }}.compared_chat is null and {{ other }}.compared_chat is null
        then jaccard_similarity({{ one }}.shingles, {{ other }}.shingles)
    else coalesce(chat_similarity({{ one }}.compared_chat, {{ other }}.compared_chat), 0)
end
{%- endmacro %}
