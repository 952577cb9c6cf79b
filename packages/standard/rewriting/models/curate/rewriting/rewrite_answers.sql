{{ config(materialized='external', allow_empty=true) }}

{% set instruction -%}
case style
    {%- for style, (instruction, _) in _rewrites().items() %}
    when {{ sql_string(style) }} then {{ sql_string(instruction) }}
    {%- else %} when '' then ''{% endfor %}
end
{%- endset %}

select
    doc_id,
    style,
    chunk_number,
    shingle_sample(chunk) as chunk_shingles,
    llm(
        {{ instruction }} || {{ _llm_prompt(' Use the language of the text, add no facts, and answer with the new text alone.', {'text': 'chunk'}) }},
        {{ _llm_settings(options=var('llm_options')) }}
    ) as answer
from {{ ref('rewrite_chunks') }}
