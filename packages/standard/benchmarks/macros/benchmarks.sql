{#
  Return the documents with their leaks cut out or with `is_contaminated`, if the var `on_contamination` says so. Use
  it after `from`.
#}
{% macro with_leaks_cut_or_flagged(documents) -%}
{% if var('rewrites') and documents.name != 'augmented' -%}
{{ exceptions.raise_compiler_error("the var `rewrites` is set, but this model does not read them. Run `etl upgrade`, or read with_rewrites(ref('curated'))") }}
{%- endif -%}
{% if _on_contamination() == 'flag' -%}
(
    select documents.*, leaking.item is not null as is_contaminated
    from {{ documents }} as documents
    left join (select doc_id, item from {{ ref('contamination') }}) as leaking using (doc_id)
) as {{ documents.name or 'documents' }}
{%- elif _on_contamination() == 'cut' -%}
{{ config(materialized='external') -}}
{% set cuts %}(select doc_id, span.* from (select doc_id, unnest(spans) as span from {{ ref('leaks') }})){% endset -%}
({{ long_enough_without_cuts(documents, cuts) }}) as {{ documents.name or 'documents' }}
{%- else %}{{ documents }}{% endif %}
{%- endmacro %}

{# Return the rows of `contamination` whose documents go: all of them, unless their leaks are cut out or flagged. #}
{% macro leaks_to_drop(contamination) -%}
{% if _on_contamination() == 'flag' -%}
(select * from {{ contamination }} where false) as contamination
{%- elif _on_contamination() == 'cut' -%}
(select * from {{ contamination }} where not can_be_cut) as contamination
{%- else %}{{ contamination }}{% endif %}
{%- endmacro %}

{% macro _on_contamination() %}
  {{ return(none if var('on_contamination') is none else choice_var('on_contamination', ['drop', 'cut', 'flag'])) }}
{% endmacro %}

{% macro _searched_for_leaks() %}
  {{ return(input_of('decontaminated' if is_enabled('decontaminated') else 'mixed')) }}
{% endmacro %}

{% macro _has_benchmarks() %}
  {% set tables = sources('held_out') %}
  {% for table in tables if _on_contamination() and row_count(table) != 0 %}{{ return(true) }}{% endfor %}
  {{ return(false) }}
{% endmacro %}

{% macro _benchmark_items() -%}
{% for table in sources('held_out') %}
select
    {{ 'file' if table.name == 'benchmarks' else sql_string(table.name) }} as benchmark,
    coalesce(id, json_extract_string(meta, '$.task_id'), file || ':' || record) as item,
    text,
    meta
from {{ table }}
{{ 'union all' if not loop.last }}
{% endfor %}
{%- endmacro %}
