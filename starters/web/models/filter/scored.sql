{{ config(materialized='external') }}

with measured as (
    select
        *,
        {{ language_of('text') }} as detected,
        datatrove_gopher_signals(text) as gopher,
        c4_clean(text, {{ switch_var('cut_unended_lines') }}, {{ whole_var('min_line_words', 0) }}) as c4
    from {{ with_learned_scores(ref('cleaned')) }}
),

-- Gopher's rules judge the whole page, and FineWeb's what C4 leaves of it.
cut as (
    select
        * replace (case when kind = 'web' then c4.text else text end as text),
        fineweb_signals(c4.text, {{ whole_var('short_line_characters', 0) }}) as fineweb
    from measured
)

select
    * exclude (detected, gopher, c4, fineweb),
    detected.*,
    gopher.*,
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
