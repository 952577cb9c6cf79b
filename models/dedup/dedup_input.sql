{{ config(materialized='ephemeral') }}

-- The corpus, and the reference if there is one.
with pooled as (
    select *, false as is_reference
    from {{ ref('filtered') }}
    {%- if var('reference') %}
    union all by name
    select *, true as is_reference
    from {{ ref('reference_documents') }}
    {%- endif %}
)

select *, {{ without_system_prompt() }} as compared_text
from pooled
