{{ config(materialized='external') }}

with repaired as (
    select * replace (repair_unicode(text) as text)
    from {{ ref('documents') }}
),

-- In code, every space may matter.
spaced as (
    select * replace (
        case
            when kind = 'code' then replace(text, chr(13) || chr(10), chr(10))
            else normalize_whitespace(text)
        end as text
    )
    from repaired
)

select * replace (
    case
        when kind = 'code' then {{ mask_emails('text', var('email_mask'), cautious=true) }}
        else {{ mask_emails('text', var('email_mask')) }}
    end as text
)
from spaced
