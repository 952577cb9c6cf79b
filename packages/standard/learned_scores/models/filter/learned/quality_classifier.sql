{% set origin = _quality_source() %}
{{ config(enabled=origin is not none) }}

{% if var('max_perplexity') is not none and not var('trusted') %}
{{ exceptions.raise_compiler_error('a limit on perplexity needs the var `trusted`, which says what to learn from') }}
{% elif not origin and [var('min_quality_score'), var('quality_pareto')] | reject('none') | list %}
{{ exceptions.raise_compiler_error('a limit on quality needs the var `trusted`, `quality_model`, `quality_rubric` or `quality_labels`') }}
{% endif %}

{% if origin == 'quality_model' %}
{{ fetched_model('fetch_scorer', var('quality_model'), label=var('quality_label')) }}
{% else %}
{{ config(materialized='fitted', trainer='fit_classifier', arguments={'features': 'words', 'seed': var('seed')}) }}

{% set examples %}
{% if origin == 'quality_rubric' %}
select excerpt as text, grade as label
from {{ ref('quality_grades') }}
{% elif var('quality_labels') == 'seeds/verdicts.csv' %}
{% if not seed_has_rows('verdicts') %}
{{ exceptions.raise_compiler_error('there are no verdicts to learn from; give some in `etl browse`') }}
{% endif %}
select distinct {{ _excerpt() }} as text, case verdict when 'keep' then 1 else 0 end as label
from {{ _with_source_doc_id(input_of('scored')) }} as documents
join {{ ref('judged_documents') }} as judged on judged.doc_id = documents.source_doc_id
order by text, label
{% elif origin == 'quality_labels' %}
select
    {{ _excerpt() }} as text,
    case lower(meta ->> 'label') when 'true' then 1 when 'false' then 0 else cast(meta ->> 'label' as double) end as label
from {{ source('labelled_texts', 'quality_labels') }}
{% else %}
{{ labelled_examples(input_of('scored'), '(' ~ var('trusted') ~ ') is true', whole_var('trusted_examples', 1)) }}
{% endif %}
{% endset %}
{{ _examples(examples) }}
{% endif %}
