{{ config(
    enabled=true if var('trusted') else false,
    materialized='fitted',
    trainer='fit_classifier',
    arguments={'features': 'words', 'seed': var('seed')},
) }}

{{ labelled_examples(ref('cleaned'), '(' ~ var('trusted') ~ ') is true', whole_var('trusted_examples', 1)) }}
