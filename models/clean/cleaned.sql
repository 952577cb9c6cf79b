{{ config(materialized='external') }}

{% set mask = var('email_mask') %}
{% set masked_content %}
    case
        when turn.role = 'tool' then {{ mask_emails_in_json('turn.content', mask) }}
        else {{ mask_emails('turn.content', mask) }}
    end
{% endset %}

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

masked as (
    select * replace (
        case
            when kind = 'code' then {{ mask_emails('text', mask, cautious=true) }}
            else {{ mask_emails('text', mask) }}
        end as text,
        {{ each_turn(masked_content, mask_emails_in_json('tool_call.function.arguments', mask)) }} as messages
    )
    from spaced
)

-- A chat's text is rendered again, from its clean turns.
select * replace (coalesce({{ render_chat() }}, text) as text)
from masked
