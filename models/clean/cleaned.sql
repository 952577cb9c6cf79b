{{ config(materialized='external') }}

-- To add a cleaning step, copy one of the first two. each_text applies it to `text` and to every turn of a chat.
with repaired as (
    select * replace ({{ each_text('repair_unicode(text)', tool_calls=true, in_code='repair_source(text)') }})
    from {{ ref('documents') }}
),

-- each_prose spares source files, a tool's result and a turn with a code fence, where every space may matter.
spaced as (
    select * replace ({{ each_prose('normalize_whitespace(text)', in_code='replace(text, chr(13) || chr(10), chr(10))') }})
    from repaired
),

-- Personal data goes last, so that no step can bring any back.
searched as (
    select *, {{ personal_data_found() }} as found
    from {{ with_names_masked('spaced') }}
),

redacted as (
    select * replace (
        {{ redact_field('id') }} as id,
        {{ redact_field('source') }} as source,
        {{ redact_field('url') }} as url,
        {{ redact_field('file') }} as file,
        {{ redact_field('license') }} as license,
        {{ redact_meta() }} as meta,
        {{ redact_turns() }} as messages
    )
    from searched
)

select
    * exclude (found) replace (
        {{ redact_text('found') }} as text,
        case when len(found) > 0 then with_pii_counts(meta, found) else meta end as meta
    ),
    len(found) as pii_count
from redacted
