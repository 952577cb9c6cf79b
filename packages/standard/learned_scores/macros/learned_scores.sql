{# After `from`: the documents, with `is_trusted`, `quality_score` and `perplexity` if the var `trusted` is set. #}
{% macro with_learned_scores(documents) -%}
{% if var('trusted') -%}
(
    select
        *,
        ({{ var('trusted') }}) is true as is_trusted,
        classify(substr(text, 1, 5000), {{ ref('quality_classifier') }}) as quality_score,
        ngram_perplexity(text, {{ ref('trusted_ngrams') }}) as perplexity
    from {{ documents }}
) as {{ documents.name or 'documents' }}
{%- else %}{{ documents }}{% endif %}
{%- endmacro %}

{# GPT-3's rule on a score, with the shape in the var `quality_pareto`. Null turns it off. #}
{% macro kept_by_pareto(score) -%}
{{ pareto_keep(score, number_var('quality_pareto', 0)) if var('quality_pareto') else 'true /* off */' }}
{%- endmacro %}
