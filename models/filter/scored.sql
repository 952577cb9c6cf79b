{{ config(materialized='external') }}

with measured as (
    select
        *,
        {% if var('language_model') -%}
        fasttext_language(text, {{ ref('language_identifier') }}) as detected,
        {%- else -%}
        detect_language(text) as detected,
        {%- endif %}
        gopher_signals(text) as gopher
    from {{ ref('cleaned') }}
)

select
    * exclude (detected, gopher),
    detected.*,
    gopher.*,
    {%- if var('trusted') %}
    ({{ var('trusted') }}) is true as is_trusted,
    classify(substr(text, 1, 5000), {{ ref('quality_classifier') }}) as quality_score,
    ngram_perplexity(text, {{ ref('trusted_ngrams') }}) as perplexity,
    {%- endif %}
    term_share(text, {{ ref('flagged_terms') }}, detected.language) as toxicity,
    blocking_entry(url, {{ ref('blocklist') }}) as blocked_by
from measured
