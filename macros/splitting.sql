{#
  Return a query with a document for each text in the list `texts`, such as chunks, sentences or noisy copies. Each
  has a new `doc_id`, its `parent_doc_id`, and its `piece` from 1. Other columns are copied, a chat's `messages` too,
  so measure them again. To split children further, first rename those two columns, and let the first still end in
  `_doc_id`.
  Example: select list(text order by piece) from ({{ child_rows(example_documents(), 'split_sentences(text)') }})
    where parent_doc_id = md5('b') => ['He sat.', 'We ate.']
#}
{% macro child_rows(documents, texts) -%}
with listed as (
    select * exclude (text), {{ texts }} as child_texts
    from {{ documents }}
),

children as (
    select
        * exclude (child_texts),
        unnest(list_transform(child_texts, lambda text, piece: {'text': text, 'piece': piece})) as child
    from listed
)

select
    md5(concat_ws(':', doc_id, child.piece, child.text)) as doc_id,
    doc_id as parent_doc_id,
    child.piece,
    child.text,
    * exclude (doc_id, child)
from children
{%- endmacro %}

{#
  Return a list for `child_rows`: the text, unless `keep_original` is false, and `copies` of it after each of the
  methods of `augment_text` in turn. It follows the var `seed`.
  Example: {{ augmented("'one two'", ['swap_words'], rate=1) }} => ['one two', 'two one']
#}
{% macro augmented(text, methods, copies=1, rate=0.1, keep_original=true) -%}
[{{ text ~ ', ' if keep_original }}
  {%- for copy in range(copies) -%}
    {{ 'augment_text(' * _as_list(methods) | length }}{{ text }}
    {%- for method in _as_list(methods) %}, {{ sql_string(method) }}, {{ rate }}, {{ var('seed', 1) * 1000 + copy }}){% endfor -%}
    {{ ', ' if not loop.last }}
  {%- endfor -%}
]
{%- endmacro %}

{#
  List the columns of a built model that say which document a row was cut from: `parent_doc_id`, and renamed ones like
  it.
#}
{% macro parent_columns(model) %}
  {% set found = [] %}
  {% for name in column_types(model) if name.endswith('_doc_id') and name != 'kept_doc_id' and name.isidentifier() %}
    {% do found.append(name) %}
  {% endfor %}
  {{ return(found) }}
{% endmacro %}
