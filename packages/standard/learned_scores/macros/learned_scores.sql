{#
  Return the documents with `quality_score`, `quality_tier`, `is_trusted`, `perplexity` and `topic`, as far as [their
  vars](../guides/scoring.md) are set. Use it after `from`.
#}
{% macro with_learned_scores(documents) -%}
{% if _quality_source() or var('topics') -%}
{#- Rows that no stored model knows, such as rewrites, are scored on the spot. -#}
{% set is_new = documents.stands_in is defined -%}
(
    select
        *
        {%- if _quality_source() %},
        {{ _quality_tier() }} as quality_tier
        {%- endif %}
    from (
        select
            *
            {%- if _quality_source() %},
            {{ '(' ~ var('trusted') ~ ') is true' if var('trusted') else 'false' }} as is_trusted
            {%- endif %}
            {%- if var('trusted') %},
            ngram_perplexity(text, {{ ref('trusted_ngrams') }}) as perplexity
            {%- endif %}
            {%- if is_new and _quality_source() %},
            {{ _quality_score(_learning_embedding()) }} as quality_score
            {%- endif %}
            {%- if is_new and var('topics') %},
            {{ _topic(_learning_embedding()) }} as topic
            {%- endif %}
        from {{ documents }}
        {%- if not is_new and _quality_source() %}
        left join {{ ref('quality_scores') }} using (doc_id)
        {%- endif %}
        {%- if not is_new and var('topics') %}
        left join {{ ref('document_topics') }} using (doc_id)
        {%- endif %}
    )
) as {{ documents.name or 'documents' }}
{%- else %}{{ documents }}{% endif %}
{%- endmacro %}

{# Apply GPT-3's rule on a score, with the shape in the var `quality_pareto`. Null turns it off. #}
{% macro kept_by_pareto(score) -%}
{{ pareto_keep(score, number_var('quality_pareto', 0)) if var('quality_pareto') else 'true /* off */' }}
{%- endmacro %}

{# Return the var that quality_score comes from, or none. #}
{% macro _quality_source() %}
  {% set given = [] %}
  {% for name in ['quality_model', 'quality_rubric', 'quality_labels'] if var(name) %}{% do given.append(name) %}{% endfor %}
  {% if given | length > 1 %}
    {{ exceptions.raise_compiler_error('`' ~ given | join('` and `') ~ '` each give a quality_score; set only one') }}
  {% endif %}
  {{ return(given[0] if given else 'trusted' if var('trusted') else none) }}
{% endmacro %}

{% macro _topic_source() %}
  {% set topics = var('topics') %}
  {{ return(none if not topics else 'clusters' if topics is number else 'labels' if topics is string else 'llm') }}
{% endmacro %}

{% macro _learns_quality() %}{{ return(_quality_source() not in [none, 'quality_model']) }}{% endmacro %}

{% macro _learns_from_embeddings() %}
  {{ return(true if var('learning_embedder') and (_learns_quality() or var('topics')) else false) }}
{% endmacro %}

{# Return what a learner and a language model read of a text. #}
{% macro _excerpt() -%}substr(text, 1, 5000){%- endmacro %}

{% macro _learning_embedding() -%}
{% if _learns_from_embeddings() %}embed({{ _excerpt() }}, {{ ref('learning_embedder') }}, 1){% endif %}
{%- endmacro %}

{# Return a trainer's rows, from a query with `text`. #}
{% macro _examples(query) -%}
select *{{ ', ' ~ _learning_embedding() ~ ' as embedding' if _learns_from_embeddings() }}
from ({{ query }})
{%- endmacro %}

{% macro _quality_score(embedding) -%}
  {%- set model = ref('quality_classifier') -%}
  {%- if _quality_source() == 'quality_model' -%}
    {{ 'fasttext_score' if 'fasttext_label' in column_types(model) else 'label_score' }}(text, {{ model }})
  {%- elif _learns_from_embeddings() -%}
    classify_embedding({{ embedding }}, {{ model }})
  {%- else -%}
    classify({{ _excerpt() }}, {{ model }})
  {%- endif -%}
{%- endmacro %}

{% macro _topic(embedding) -%}
  {%- if _learns_from_embeddings() -%}
    predict_embedding_class({{ embedding }}, {{ ref('topic_classifier') }}).label
  {%- else -%}
    predict_class({{ _excerpt() }}, {{ ref('topic_classifier') }}).label
  {%- endif -%}
{%- endmacro %}

{% macro _quality_tier() -%}
  {%- set tiers = var('quality_tiers') or {} -%}
  {%- if tiers is not mapping -%}
    {{ exceptions.raise_compiler_error('`quality_tiers` must give each tier its lowest score, like {high: 3, medium: 2}') }}
  {%- endif -%}
  {%- for name, lowest in tiers.items() %}{% do _number('quality_tiers.' ~ name, lowest) %}{% endfor -%}
case
    {%- for name, lowest in tiers | dictsort(by='value', reverse=true) %}
    when quality_score >= {{ lowest }} then {{ sql_string(name) }}
    {%- else %}
    when quality_score >= (select high from {{ ref('quality_thirds') }}) then 'high'
    when quality_score >= (select medium from {{ ref('quality_thirds') }}) then 'medium'
    {%- endfor %}
    else 'low'
end
{%- endmacro %}
