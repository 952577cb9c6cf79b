{{ config(materialized='external', allow_empty=true, enabled=passage_vars() != []) }}

{% set order = 'is_reference desc, ' ~ survivor_order(sql_var('survivor_order')) if var('keep_one_passage') else none %}

-- Whole copies are gone by now, and do not count.
with surviving as (
    select *
    from {{ ref('passages') }}
    {{ without_taken_down() }}
    anti join {{ ref('duplicates') }} using (doc_id)
),

cuts as (
    {%- for passage in passage_vars() %}
    select '{{ passage.name }}' as passage, *
    from ({{ repeated_passages('surviving', passage.name ~ '_passages', passage.min_documents, ref('distinct_by_key'), order) }})
    {{ 'union all' if not loop.last }}
    {%- endfor %}
)

select *
from cuts
semi join {{ input_of('deduped') }} using (doc_id)
