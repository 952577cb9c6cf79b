{{ config(materialized='external', allow_empty=true, enabled=passage_vars() != []) }}

select
    doc_id
    {%- for passage in passage_vars() %},
    {{ passage.call }} as {{ passage.name }}_passages
    {%- endfor %}
from {{ ref('dedup_input') }}
-- A cut would break code, and part a chat's text from its turns.
where kind in ('web', 'book') and messages is null
