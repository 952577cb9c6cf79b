{{ config(materialized='external') }}

-- Rules judge the prose of a page or a book, and not its Markdown marks, code blocks, tables or formulas.
with stripped as (
    select *, case when kind in ('code', 'chat') then text else prose_of(text) end as prose
    from {{ with_learned_scores(ref('cleaned')) }}
),

measured as (
    select
        *,
        {{ language_of('prose') }} as detected,
        datatrove_gopher_signals(prose) as gopher,
        c4_clean(prose, {{ switch_var('cut_unended_lines') }}, {{ whole_var('min_line_words', 0) }}) as c4
    from stripped
),

-- Only web pages are judged for junk.
judged as (
    select *, junk_signals(case when kind = 'web' then text else '' end, detected.language) as junk
    from measured
),

-- Gopher's rules judge all of the prose, and FineWeb's what C4 leaves of it.
cut as (
    select
        * replace (case
            when kind <> 'web' then text
            else c4_cut_markdown(text, {{ switch_var('cut_unended_lines') }}, {{ whole_var('min_line_words', 0) }})
        end as text),
        fineweb_signals(c4.text, {{ whole_var('short_line_characters', 0) }}) as fineweb
    from judged
)

select
    * exclude (prose, detected, gopher, junk, c4, fineweb),
    detected.*,
    gopher.*{{ with_own_stop_words() }},
    junk.*,
    c4.sentence_count,
    c4.has_lorem_ipsum,
    c4.has_curly_bracket,
    fineweb.ended_line_share,
    fineweb.short_line_share,
    fineweb.repeated_line_char_share as copied_line_char_share,
    fineweb.newline_ratio,
    term_share(text, {{ ref('flagged_terms') }}, detected.language) as toxicity,
    blocking_entry(url, {{ ref('blocklist') }}) as blocked_by
from cut
