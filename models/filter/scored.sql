{{ config(materialized='external') }}

with measured as (
    select *, {{ language_of('text') }} as detected, gopher_signals(text) as gopher
    from {{ with_learned_scores(ref('cleaned')) }}
)

select
    * exclude (detected, gopher),
    detected.*,
    gopher.*,
    term_share(text, {{ ref('flagged_terms') }}, detected.language) as toxicity,
    blocking_entry(url, {{ ref('blocklist') }}) as blocked_by
from measured
