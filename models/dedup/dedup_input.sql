{{ config(materialized='ephemeral') }}

-- The corpus, and the reference if there is one.
with pooled as (
    select *, false as is_reference
    from {{ ref('filtered') }}
    {%- for table in (sources('reference') if var('reference') else []) %}
    union all by name
    select *, true as is_reference
    from {{ table }}
    {%- endfor %}
)

select *, {{ without_system_prompt() }} as compared_text
from pooled
