{{ config(materialized='table', enabled=_quality_source() == 'quality_rubric') }}

with graded as (
    select *, {{ llm_grade_by('excerpt', var('quality_rubric'), options=var('llm_options')) }} as answer
    from {{ ref('judged_sample') }}
)

select doc_id, id, answer.grade, answer.reason, excerpt
from graded
