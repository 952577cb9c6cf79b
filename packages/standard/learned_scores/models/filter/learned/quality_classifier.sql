{{ config(
    enabled=true if var('trusted') else false,
    materialized='fitted',
    trainer='fit_classifier',
    arguments={'features': 'words', 'seed': var('seed')},
) }}

{% if not var('trusted') and [var('min_quality_score'), var('quality_pareto'), var('max_perplexity')] | reject('none') | list %}
{{ exceptions.raise_compiler_error('a limit on quality or perplexity needs the var `trusted`, which says what to learn from') }}
{% endif %}

{{ labelled_examples(input_of('scored'), '(' ~ var('trusted') ~ ') is true', whole_var('trusted_examples', 1)) }}
