{{ config(materialized='external') }}

{% set columns, measured = column_types(ref('curated')), column_types(ref('rewrites_filtered')) %}

select
    *,
    {%- if 'parent_doc_id' not in columns %}
    doc_id as parent_doc_id,
    {%- endif %}
    'original' as rewrite
from {{ ref('curated') }}

union all

select
    {%- for name in columns %}
    {{ 'measured' if name in measured else 'drafts' }}.{{ adapter.quote(name) }},
    {%- endfor %}
    {%- if 'parent_doc_id' not in columns %}
    drafts.parent_doc_id,
    {%- endif %}
    drafts.rewrite
from {{ ref('rewrites_filtered') }} as measured
join {{ ref('rewrite_drafts') }} as drafts using (doc_id)
