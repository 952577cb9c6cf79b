{#
  Return a query of the repeated passages to cut: `doc_id`, `start`, `length`, how many `documents` hold each, and the
  `kept_doc_id` that keeps it. `passages` has `doc_id`, and the list from text_passages() as `column`. A passage goes
  if `min_documents` hold it. With an `order` over the columns of `documents`, the first of them keeps it.
#}
{% macro repeated_passages(passages, column='passages', min_documents=2, documents=none, order=none) -%}
-- There is a row for each word of a span, so a number stands in for the document.
with numbered as (
    {{ _numbers_in_order(documents or passages, order or 'doc_id') }}
),

-- Most passages occur once, and go no further.
frequent as (
    select passage.hash
    from (select unnest({{ column }}) as passage from {{ passages }})
    group by passage.hash
    having count(*) >= {{ min_documents }}
),

copies as (
    select place, passage.hash, passage.start, passage.start + passage.length as stop
    from (select doc_id, unnest({{ column }}) as passage from {{ passages }})
    semi join frequent on frequent.hash = passage.hash
    join numbered using (doc_id)
),

repeated as (
    select hash, count(*) as documents, {{ 'min(place)' if order else 0 }} as kept_place
    from (select distinct place, hash from copies)
    group by hash
    having count(*) >= {{ min_documents }}
),

-- Windows of several sentences or words overlap. Each run of them becomes one row.
cut as (
    select
        place, start, stop, documents, kept_place,
        coalesce(start > lag(stop) over (partition by place order by start), true) as is_new_run
    from copies
    join repeated using (hash)
    where place <> kept_place
),

runs as (
    select
        place,
        min(start) as start,
        max(stop) - min(start) as length,
        min(documents) as documents,
        arg_min(kept_place, start) as kept_place
    from (select *, count_if(is_new_run) over (partition by place order by start) as run from cut)
    group by place, run
)

select own.doc_id, start, length, documents, kept.doc_id as kept_doc_id
from runs
join numbered as own on own.place = runs.place
left join numbered as kept on kept.place = kept_place
{%- endmacro %}

{# Return each `doc_id` with a unique, positive `place` that rises with the `order`. #}
{% macro _numbers_in_order(documents, order) -%}
{% if adapter.type() == 'spark' -%}
select
    doc_id,
    cast(order_range as bigint) * 1000000000000 + row_number() over (partition by order_range order by {{ order }}, doc_id) as place
from ({{ _in_ranges(documents, order) }})
{%- else -%}
select doc_id, row_number() over (order by {{ order }}) as place
    from {{ documents }}
{%- endif %}
{%- endmacro %}

{#
  Return a query of the documents, with the rows of `cuts` (`doc_id`, `start`, `length`) cut out of `column`, and
  `is_cut`.
#}
{% macro without_cuts(documents, cuts, column='text') -%}
select documents.* replace (
    case when spans is null then {{ column }} else cut_spans({{ column }}, spans) end as {{ column }}
), spans is not null as is_cut
from {{ documents }} as documents
left join (
    select doc_id, list({'start': start, 'length': length}) as spans
    from {{ cuts }}
    group by doc_id
) as cuts using (doc_id)
{%- endmacro %}

{#
  Return a query of scored documents after the `cuts`, with `word_count` counted again. One with under `min_words`
  left goes.
#}
{% macro long_enough_without_cuts(documents, cuts) -%}
with counted as (
    select * replace (case when is_cut then gopher_signals(case when kind in ('code', 'chat') then text else prose_of(text) end).word_count else word_count end as word_count)
    from ({{ without_cuts(documents, cuts) }})
)

-- A cut can bring a number next to the word that tells what it is.
select * exclude (is_cut) replace (case when is_cut then {{ redact_pii('text', "kind = 'code'") }} else text end as text)
from counted
where not is_cut or word_count >= greatest({{ threshold('min_words') }}, 1)
{%- endmacro %}

{# Check the var `repeated_passages`, and return for each kind its `min_documents` and the call that lists it. #}
{% macro passage_vars() %}
  {% set fewest = whole_var('passage_min_words', 1) %}
  {% set calls = {
      'line': "text_passages(text, 'line', 1, " ~ fewest ~ ")",
      'paragraph': "text_passages(text, 'paragraph', 1, " ~ fewest ~ ")",
      'sentences': "text_passages(text, 'sentence', " ~ whole_var('passage_sentences', 1) ~ ", " ~ fewest ~ ")",
      'span': "text_passages(text, 'word', " ~ whole_var('span_words', 1) ~ ")",
  } %}
  {% set given, checked = var('repeated_passages') or {}, [] %}
  {% if given is not mapping %}
    {{ exceptions.raise_compiler_error('`repeated_passages` must be a mapping, like {line: 20, span: 2}') }}
  {% endif %}
  {% for name, count in given | dictsort if count is not none %}
    {% set call = calls[_choice('repeated_passages', name, calls | list)] %}
    {% do checked.append({'name': name, 'min_documents': _number(name, count, 2), 'call': call}) %}
  {% endfor %}
  {{ return(checked) }}
{% endmacro %}
