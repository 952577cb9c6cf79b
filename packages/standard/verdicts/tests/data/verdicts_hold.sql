{{ config(enabled=seed_has_rows('verdicts')) }}

with reached as (
    select distinct source_doc_id as doc_id
    from {{ _with_source_doc_id(ref(var('verdict_stage'))) }}
),

compared as (
    select doc_id, source_doc_id
    from {{ _with_source_doc_id(ref('filtered')) }}
),

-- A text that is to be kept may leave as a duplicate, if the copy that stays in its place is kept.
stood_for as (
    select distinct removed.source_doc_id as doc_id
    from {{ ref('duplicates') }} as duplicates
    join compared as removed on removed.doc_id = duplicates.doc_id
    join compared as survivor on survivor.doc_id = duplicates.kept_doc_id
    join reached on reached.doc_id = survivor.source_doc_id
),

outcomes as (
    select
        text_hash,
        verdict,
        min(judged.doc_id) as doc_id,
        min(note) as note,
        count(reached.doc_id) > 0 as is_kept,
        count(stood_for.doc_id) > 0 as is_stood_for
    from {{ ref('judged_documents') }} as judged
    left join reached on reached.doc_id = judged.doc_id
    left join stood_for on stood_for.doc_id = judged.doc_id
    where is_enforced
    {%- if seed_has_rows('takedowns') %}
      and judged.doc_id not in (select doc_id from {{ ref('taken_down') }})
    {%- endif %}
    group by text_hash, verdict
)

select doc_id, verdict, note, 'undo the change, or judge it again in etl browse' as fix
from outcomes
where (verdict = 'drop' and is_kept) or (verdict = 'keep' and not is_kept and not is_stood_for)
order by doc_id
