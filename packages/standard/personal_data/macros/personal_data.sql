{# Return the documents, with people's names masked if the var `name_model` is set. Use it after `from`. #}
{% macro with_names_masked(documents) -%}
{% if var('name_model') -%}
(
    select * replace (
        case when messages is null and kind <> 'code' then {{ _without_names('text') }} else text end as text
        {%- for column in turn_columns() %},
        {{ each_turn(_without_names('turn.content'), messages=column, others={'reasoning': _without_names(_reasoning())}) }} as {{ column }}
        {%- endfor %}
    )
    from {{ documents }}
)
{%- else %}{{ documents }}{% endif %}
{%- endmacro %}

{# List the personal data in a document's text, or in a chat's turns. #}
{% macro personal_data_found() -%}
find_pii(coalesce({{ render_chat(all_turns()) }}, text), {{ pii_kinds() }}, kind = 'code')
{%- endmacro %}

{# Return `text` without the personal data in the list `found`. A chat's text is written anew from its turns. #}
{% macro redact_text(found) -%}
case
    when messages is not null then {{ redact_pii('coalesce(replace(' ~ render_chat() ~ ", chr(0), ''), text)") }}
    when len({{ found }}) > 0 then {{ redact_pii('text', "kind = 'code'") }}
    else text
end
{%- endmacro %}

{# Remove personal data from the turns of a chat, and of both answers of a pair. Use it in `select * replace (...)`. #}
{% macro redact_chat() -%}
{% for column in turn_columns() %}{{ redact_turns(column) }} as {{ column }}{{ ', ' if not loop.last }}{% endfor %}
{%- endmacro %}

{# Return `meta` without personal data, unless the var `pii_in_meta` is false. #}
{% macro redact_meta() -%}
{{ redact_field('meta', "kind = 'code'") if var('pii_in_meta') else 'meta' }}
{%- endmacro %}

{# Return the threshold `max_pii_count`. Without one, `pii_action: drop` allows none. #}
{% macro pii_limit() -%}
{{ 0 if var('pii_action') == 'drop' and var('max_pii_count') is none else threshold('max_pii_count') }}
{%- endmacro %}

{% macro _without_names(text) -%}
mask_spans({{ text }}, find_entities({{ text }}, {{ ref('name_tagger') }}, 'per'))
{%- endmacro %}
