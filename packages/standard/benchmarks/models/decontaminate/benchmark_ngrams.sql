{{ config(
    materialized='fitted',
    trainer='index_ngrams',
    arguments={'words': whole_var('contamination_words', 1), 'min_overlap': var('contamination_overlap')},
) }}

{{ _benchmark_items() }}
