{#
  Return a query of each `line` of the documents, with its `doc_id`, its `line_number` from 1, and any further
  `columns`.
  Example: select count(*) as n from ({{ text_lines(example_documents()) }}) => 3
#}
{% macro text_lines(documents, columns=[]) -%}
{% set kept = (['doc_id'] + _as_list(columns)) | join(', ') -%}
select {{ kept }}, numbered.line, numbered.line_number
from (
    select
        {{ kept }},
        unnest(list_transform(string_split(text, chr(10)), lambda line, place: {'line': line, 'line_number': place})) as numbered
    from {{ documents }}
)
{%- endmacro %}

{#
  Return a query of the documents, each with its text rebuilt from its rows in `lines`. These have the columns of
  `text_lines`. A document without a line there is empty, or with `drop_emptied` goes.
  Example: select list(text order by id) from ({{ with_lines(example_documents(), "(select md5('a') as doc_id, 'Hi' as line, 1 as line_number)") }})
    => ['Hi', '', '']
#}
{% macro with_lines(documents, lines, drop_emptied=false) -%}
select documents.* replace (coalesce(joined.text, '') as text)
from {{ documents }} as documents
{{ 'join' if drop_emptied else 'left join' }} (
    select doc_id, string_agg(line, chr(10) order by line_number) as text
    from {{ lines }}
    group by doc_id
) as joined using (doc_id)
{%- endmacro %}
