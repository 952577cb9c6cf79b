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
        gopher_signals(prose) as gopher,
        datajuicer_signals(text, 0, 0) as layout,
        {{ extension_of(var('code_path')) }} as extension
    from stripped
),

-- Only web pages are judged for junk.
judged as (
    select *, junk_signals(case when kind = 'web' then text else '' end, detected.language) as junk
    from measured
)

select
    * exclude (prose, detected, gopher, junk, layout),
    detected.*,
    gopher.*{{ with_own_stop_words() }},
    junk.*,
    {{ repository_of() }} as repository,
    layout.max_line_length as longest_line,
    layout.mean_line_length,
    layout.alphanumeric_share,
    coalesce(list_max(list_transform(
        regexp_extract_all(text, '(?:[A-Za-z0-9+/=]{60,}\s*)+'), lambda run: length(run)
    )), 0) as encoded_length,
    {{ looks_generated('text') }} as is_generated,
    term_share(text, {{ ref('flagged_terms') }}, detected.language) as toxicity,
    blocking_entry(url, {{ ref('blocklist') }}) as blocked_by
from judged
left join {{ ref('code_languages') }} using (extension)
