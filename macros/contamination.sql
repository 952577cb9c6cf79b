{#
  Return a query with a row for each document and benchmark item that share n-grams in `column`, with the fields of
  the match.
#}
{% macro find_benchmark_items(documents, index, column='text') -%}
with found as (
    select doc_id, id, unnest(benchmark_matches({{ column }}, {{ index }})) as item_match
    from {{ documents }}
)

select doc_id, id, item_match.*
from found
{%- endmacro %}

{#
  Return a query of the `matches` that are evidence of a leak. An n-gram in more than `max_documents` is a stock
  phrase. A match of nothing else counts only if it is half of the item, or of one of its fields.
#}
{% macro telling_matches(matches, max_documents=10) -%}
with listed as (
    select doc_id, benchmark, item, unnest(ngrams) as ngram
    from {{ matches }}
),

rare as (
    select ngram
    from listed
    group by ngram
    having count(distinct doc_id) <= {{ max_documents }}
),

with_rare_ngram as (
    select distinct doc_id, benchmark, item, true as has_rare_ngram
    from listed
    semi join rare using (ngram)
)

select matches.*
from {{ matches }} as matches
left join with_rare_ngram using (doc_id, benchmark, item)
where has_rare_ngram or share >= 0.5
{%- endmacro %}
