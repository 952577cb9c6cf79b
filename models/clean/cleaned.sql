{{ config(materialized='external') }}

-- Each step cleans the text, and each turn of a chat.
with repaired as (
    select * replace (
        repair_unicode(text) as text,
        {{ each_turn('repair_unicode(turn.content)', 'repair_unicode(tool_call.function.arguments)') }} as messages
    )
    from {{ ref('documents') }}
),

-- In code and in a tool's result, every space may matter.
spaced as (
    select * replace (
        case
            when kind = 'code' then replace(text, chr(13) || chr(10), chr(10))
            else normalize_whitespace(text)
        end as text,
        {{ each_turn("case
            when turn.role = 'tool' or contains(turn.content, '```') then turn.content
            else normalize_whitespace(turn.content)
        end") }} as messages
    )
    from repaired
),

{% if var('name_model') -%}
{% set names = ', ' ~ ref('name_tagger') ~ ", 'per'))" -%}
unnamed as (
    select * replace (
        case when messages is null and kind <> 'code' then mask_spans(text, find_entities(text{{ names }} else text end as text,
        {{ each_turn('mask_spans(turn.content, find_entities(turn.content' ~ names) }} as messages
    )
    from spaced
),

{% endif -%}

-- A chat's text is rendered again, from its clean turns.
searched as (
    select *, find_pii(coalesce({{ render_chat() }}, text), {{ pii_kinds() }}, kind = 'code') as found
    from {{ 'unnamed' if var('name_model') else 'spaced' }}
),

redacted as (
    select * replace (
        {{ redact_field('id') }} as id,
        {{ redact_field('source') }} as source,
        {{ redact_field('url') }} as url,
        {{ redact_field('file') }} as file,
        {{ redact_field('license') }} as license,
        {%- if var('pii_in_meta') %}
        {{ redact_field('meta', "kind = 'code'") }} as meta,
        {%- endif %}
        {{ redact_turns() }} as messages
    )
    from searched
)

select
    * exclude (found) replace (
        case
            when messages is not null then {{ redact_pii('coalesce(' ~ render_chat() ~ ', text)') }}
            when len(found) > 0 then {{ redact_pii('text', "kind = 'code'") }}
            else text
        end as text,
        case when len(found) > 0 then with_pii_counts(meta, found) else meta end as meta
    ),
    len(found) as pii_count
from redacted
