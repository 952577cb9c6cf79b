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
        chat_signals({{ chat_json() }}) as faults,
        {{ conversation() }} as turns,
        {{ learned_answers() }} as answers
    from stripped
),

-- Only web pages are judged for junk.
judged as (
    select *, junk_signals(case when kind = 'web' then text else '' end, detected.language) as junk
    from measured
)

select
    * exclude (prose, detected, gopher, junk, faults, turns, answers),
    detected.*,
    gopher.*{{ with_own_stop_words() }},
    junk.*,
    faults.*,
    coalesce(len(turns), 0) as turn_count,
    coalesce(len(answers), 0) as answer_count,
    coalesce({{ roles_in_order() }} and {{ roles_in_order(conversation('rejected')) }}, true) as roles_in_order,
    coalesce({{ empty_turns(turns_of(['user', 'assistant'], 'turns')) }}, 0) as empty_turns,
    coalesce(list_max({{ turn_lengths(messages=all_turns()) }}), 0) as longest_turn,
    {{ chat_tokens() }} as chat_tokens,
    coalesce(term_share(
        array_to_string(list_transform(answers, lambda turn: turn.content), chr(10)), {{ ref('unwanted_phrases') }}
    ), 0) as unwanted_share,
    term_share(text, {{ ref('flagged_terms') }}, detected.language) as toxicity,
    blocking_entry(url, {{ ref('blocklist') }}) as blocked_by
from judged
