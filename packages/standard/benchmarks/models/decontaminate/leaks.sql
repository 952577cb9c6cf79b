{{ config(materialized='ephemeral') }}

{% set by_words = telling_matches(ref('benchmark_matches'), whole_var('max_ngram_documents', 1)) %}
{% if is_enabled('rewritten_matches') -%}
with by_words as ({{ by_words }})

select * from by_words
union all
select * from {{ ref('rewritten_matches') }} anti join by_words using (doc_id, benchmark, item)
{%- else %}{{ by_words }}{% endif %}
