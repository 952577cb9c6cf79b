{{ config(materialized='external', allow_empty=true, new_documents=true) }}

{% set columns = column_types(ref('curated')) %}

with unwrapped as (
    -- A model may copy the tags that the prompt put around the text.
    select * replace (regexp_replace(answer, '^\s*(<text>\s*)?|\s*(</text>\s*)?$', '', 'g') as answer)
    from {{ ref('rewrite_answers') }}
)

select
    documents.* replace (
        md5(concat_ws(':', documents.doc_id, answers.style, answers.chunk_number, answers.answer)) as doc_id,
        answers.answer as text
    ),
    {%- if 'parent_doc_id' not in columns %}
    documents.doc_id as parent_doc_id,
    {%- endif %}
    answers.style as rewrite
from unwrapped as answers
join {{ ref('curated') }} as documents using (doc_id)
where answers.answer <> ''
  -- A weak model may give back the chunk, which would be a near copy, or the prompt.
  and jaccard_similarity(shingle_sample(answers.answer), answers.chunk_shingles) < 0.7
  and not contains(answers.answer, 'stands between the tags')
