{#
  Write the whole of a model whose trainer fetches rather than learns, such as `fetch_transformer`. The other
  arguments go to the trainer. If `name` is a file or a folder, a change in it rebuilds the model.
#}
{% macro fetched_model(trainer, name) -%}
{{ config(materialized='fitted', trainer=trainer, arguments=dict(name=name, **kwargs), files=name or none) }}
select '' as text
where false
{%- endmacro %}

{#
  Return a query for `fit_classifier`: up to `count` texts for which `label` is true, and as many for which it is
  false, chosen by a seeded hash.
  Example: select count(*) as n from ({{ labelled_examples(example_documents(), "source = 'book'", 1) }}) => 2
#}
{% macro labelled_examples(documents, label, count=10000, max_characters=5000) -%}
{% for side in ['true', 'false'] -%}
(
    select substr(text, 1, {{ max_characters }}) as text, {{ side }} as label
    from {{ documents }} as documents
    where {{ 'not ' if side == 'false' }}({{ label }})
    order by {{ seeded_hash("'example'", 'documents.text') }}
    limit {{ count }}
){{ '\nunion all\n' if loop.first }}
{%- endfor %}
{%- endmacro %}
