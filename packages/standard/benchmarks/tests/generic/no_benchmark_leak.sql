{#
  Check that no row leaks a benchmark, in its text, its turns or a column that you added, unless it is flagged as
  contaminated.
#}
{% test no_benchmark_leak(model) %}
{% set index, earlier, types = ref('benchmark_ngrams'), ref('benchmark_matches'), column_types(this) %}
{% set labels = ['id', 'source', 'url', 'meta', 'file', 'license', 'kind', 'language', 'blocked_by', 'split'] %}
{% if not _has_benchmarks() -%}
select 1 from {{ model }} where false
{%- else -%}
with searched as (
    select doc_id, doc_id as id, concat_ws(chr(10), text
        {%- if 'messages' in types %}, nullif({{ render_chat(all_turns()) }}, text){% endif %}
        {%- for name, type in types.items() if ('VARCHAR' in type or 'JSON' in type)
            and name not in ['text'] + turn_columns() + labels and not name.endswith('doc_id') %}
        {%- set column = '"' ~ name | replace('"', '""') ~ '"' %},
        {{ column if type == 'VARCHAR' else "replace(cast(to_json(" ~ column ~ ") as varchar), '\\n', ' ')" }}
        {%- endfor %}
    ) as text
    from {{ model }}
    {{ 'where not is_contaminated' if 'is_contaminated' in types }}
),

-- The earlier matches count too, so that a stock phrase stays one after many of its documents are gone.
pooled as (
    select doc_id, benchmark, item, matched_text, share, ngrams, true as is_exported
    from ({{ find_benchmark_items('searched', index) }})
    union all
    select doc_id, benchmark, item, matched_text, share, ngrams, false
    from {{ earlier }}
)

select distinct doc_id, item, matched_text, 'edit in curated, or set on_contamination: null' as fix
from ({{ telling_matches('pooled', whole_var('max_ngram_documents', 1)) }})
where is_exported
{%- endif %}
{% endtest %}
