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
        array_to_string(list_transform(
            list_filter(messages, lambda turn: turn.role = 'assistant'), lambda turn: turn.content
        ), chr(10)) as replies
    from stripped
)

select
    * exclude (prose, detected, gopher, replies),
    detected.*,
    gopher.*,
    coalesce(len(messages), 0) as turn_count,
    coalesce({{ roles_in_order() }}, true) as roles_in_order,
    coalesce({{ empty_turns() }}, 0) as empty_turns,
    coalesce(list_max({{ turn_lengths() }}), 0) as longest_turn,
    coalesce(term_share(replies, {{ ref('unwanted_phrases') }}), 0) as unwanted_share,
    term_share(text, {{ ref('flagged_terms') }}, detected.language) as toxicity,
    blocking_entry(url, {{ ref('blocklist') }}) as blocked_by
from measured
