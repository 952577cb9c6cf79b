{#
  What to cut: `doc_id`, `start`, `length`, how many `documents` hold it, and the `kept_doc_id` that
  keeps it. `passages` has `doc_id`, and the list from text_passages() as `column`. A passage goes if
  `min_documents` hold it. With an `order` over the columns of `documents`, the first of them keeps it.
#}
{% macro repeated_passages(passages, column='passages', min_documents=2, documents=none, order=none) -%}
with listed as (
    select doc_id, unnest({{ column }}) as passage
    from {{ passages }}
),

-- Most passages occur once, and go no further.
frequent as (
    select passage.hash
    from listed
    group by passage.hash
    having count(*) >= {{ min_documents }}
),

copies as (
    select doc_id, passage.hash, passage.start, passage.start + passage.length as stop
    from (select doc_id, unnest({{ column }}) as passage from {{ passages }})
    semi join frequent on frequent.hash = passage.hash
),

repeated as (
    select
        hash,
        count(*) as documents,
        {{ 'first(doc_id order by ' ~ order ~ ')' if order else 'cast(null as varchar)' }} as kept_doc_id
    from (select distinct doc_id, hash from copies)
    {%- if order %}
    join {{ documents }} using (doc_id)
    {%- endif %}
    group by hash
    having count(*) >= {{ min_documents }}
),

-- Windows of several sentences or words overlap. Each run of them becomes one row.
cut as (
    select *, coalesce(start > lag(stop) over (partition by doc_id order by start), true) as is_new_run
    from copies
    join repeated using (hash)
    where doc_id is distinct from kept_doc_id
),

runs as (
    select *, count_if(is_new_run) over (partition by doc_id order by start) as run
    from cut
)

select
    doc_id,
    min(start) as start,
    max(stop) - min(start) as length,
    min(documents) as documents,
    arg_min(kept_doc_id, start) as kept_doc_id
from runs
group by doc_id, run
{%- endmacro %}

{# The documents, with the rows of `cuts` (`doc_id`, `start`, `length`) cut out of `column`, and `is_cut`. #}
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

{# The var `repeated_passages`, checked: for each kind, its `min_documents` and the call that lists it. #}
{% macro passage_vars() %}
  {% set fewest = number_var('passage_min_words', 1) %}
  {% set calls = {
      'line': "text_passages(text, 'line', 1, " ~ fewest ~ ")",
      'paragraph': "text_passages(text, 'paragraph', 1, " ~ fewest ~ ")",
      'sentences': "text_passages(text, 'sentence', " ~ number_var('passage_sentences', 1) ~ ", " ~ fewest ~ ")",
      'span': "text_passages(text, 'word', " ~ number_var('span_words', 1) ~ ")",
  } %}
  {% set given, checked = var('repeated_passages') or {}, [] %}
  {% if given is not mapping %}
    {{ exceptions.raise_compiler_error('`repeated_passages` must be a mapping, like {line: 20, span: 2}') }}
  {% endif %}
  {% for name, count in given | dictsort if count is not none %}
    {% set call = calls[_choice('repeated_passages', name, calls | list)] %}
    {{ checked.append({'name': name, 'min_documents': _number(name, count, 2), 'call': call}) or '' }}
  {% endfor %}
  {{ return(checked) }}
{% endmacro %}
