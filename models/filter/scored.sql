{{ config(materialized='external') }}

-- Rules judge the prose of a page or a book, and not its Markdown marks, code blocks, tables or formulas.
with stripped as (
    select *, case when kind in ('code', 'chat') then text else prose_of(text) end as prose
    from {{ with_learned_scores(ref('cleaned')) }}
),

measured as (
    select *, {{ language_of('prose') }} as detected, gopher_signals(prose) as gopher
    from stripped
),

-- Only web pages are judged for junk.
judged as (
    select *, junk_signals(case when kind = 'web' then text else '' end, detected.language) as junk
    from measured
)

select
    * exclude (prose, detected, gopher, junk),
    detected.*,
    gopher.*{{ with_own_stop_words() }},
    junk.*,
    term_share(text, {{ ref('flagged_terms') }}, detected.language) as toxicity,
    blocking_entry(url, {{ ref('blocklist') }}) as blocked_by
from judged
