{#
  Return the documents, and their [rewrites](../guides/scoring.md#rewrite-documents) if the var `rewrites` is set. Use it after
  `from`.
#}
{% macro with_rewrites(documents) %}
  {% if var('rewrites') and documents.name != 'curated' %}
    {{ exceptions.raise_compiler_error('rewrites are made of `curated`, so `with_rewrites` takes that model and not `' ~ documents.name ~ '`') }}
  {% endif %}
  {{ return(ref('augmented') if var('rewrites') else documents) }}
{% endmacro %}

{# Map each style in use to its instruction, and to SQL for its documents. #}
{% macro _rewrites() %}
  {% set styles = {
      'wiki': 'Rewrite the text in clear, well-made sentences, as an encyclopedia would put it.',
      'simple': 'Rewrite the text in short sentences and everyday words, so that a child could follow it.',
      'qa': 'Write up to eight varied questions that the text answers, each with its answer, as lines that start with "Question:" and "Answer:". Each must make sense without the text.',
      'distill': 'Rewrite the text more briefly. Keep every fact, figure, term and step of reasoning.',
      'knowledge': 'Write out what the text teaches, as a passage of a textbook. Leave out whatever teaches nothing.',
      'facts': 'List the facts in the text, one on each line, each in a full sentence.',
  } %}
  {% if var('rewrite_styles') and var('rewrite_styles') is not mapping %}
    {{ exceptions.raise_compiler_error('`rewrite_styles` must give each style its instruction, like {story: Retell it as a story.}') }}
  {% endif %}
  {% do styles.update(var('rewrite_styles') or {}) %}
  {% set asked, found = var('rewrites') or {}, {} %}
  {% for style in (asked if asked is mapping else _as_list(asked)) %}
    {% set condition = asked[style] if asked is mapping else true %}
    {% do found.update({style: [styles[_choice('rewrites', style, styles | list)], condition if condition is string else 'true' if condition else 'false']}) %}
  {% endfor %}
  {{ return(found) }}
{% endmacro %}

{# Run a stage's own SQL over new rows. A column that they lack comes from the document that they were made of. #}
{% macro _stage_over(stage, rows) -%}
  {%- set wanted, own = column_types(input_of(stage)), column_types(rows) -%}
  {%- set inherited = column_types(ref('rewrite_drafts')) -%}
  {%- set lacking = wanted | reject('in', own) | select('in', inherited) | list -%}
with new_rows as (
    select
    {%- for name, type in wanted.items() %}
        {{ 'own.' if name in own else 'drafts.' if name in lacking else 'cast(null as ' ~ type ~ ') as ' }}{{ adapter.quote(name) }}{{ ',' if not loop.last }}
    {%- else %} *{% endfor %}
    from {{ rows }} as own
    {%- if lacking %}
    join {{ ref('rewrite_drafts') }} as drafts using (doc_id)
    {%- endif %}
)

select * from (
{{ model_over(stage, 'new_rows') }}
)
{%- endmacro %}
