{{ config(materialized='external') }}

-- A chat stays as it was written, since its spacing and spelling may be the lesson. So does the layout of code.
-- To change a chat's turns too, add a step with the macro each_text, like each_text('normalize_punctuation(text)').
with tidied as (
    select * replace (
        case
            when messages is not null then text
            when kind = 'code' then replace(repair_source(text), chr(13) || chr(10), chr(10))
            when kind = 'web' then remove_boilerplate(normalize_whitespace(repair_unicode(text)))
            else normalize_whitespace(repair_unicode(text))
        end as text
    )
    from {{ ref('documents') }}
),

-- Personal data goes last, so that no step can bring any back.
searched as (
    select *, {{ personal_data_found() }} as found
    from {{ with_names_masked('tidied') }}
),

redacted as (
    select * replace (
        {{ redact_field('id') }} as id,
        {{ redact_field('source') }} as source,
        {{ redact_field('url') }} as url,
        {{ redact_field('file') }} as file,
        {{ redact_field('license') }} as license,
        {{ redact_meta() }} as meta,
        {{ redact_chat() }}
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
