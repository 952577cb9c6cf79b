{% set action = choice_var('on_contamination', ['drop', 'cut', 'flag']) %}

{% if action == 'drop' %}
select *
from {{ ref('deduped') }}
anti join {{ ref('contamination') }} using (doc_id)

{% elif action == 'flag' %}
select deduped.*, item is not null as is_contaminated
from {{ ref('deduped') }} as deduped
left join (select doc_id, item from {{ ref('contamination') }}) using (doc_id)

{% else %}
{{ config(materialized='external') }}

with cuts as (
    select doc_id, span.*
    from (select doc_id, unnest(spans) as span from {{ ref('leaks') }})
),

-- A chat goes whole, since its turns would still hold what its text has lost.
documents as (
    select deduped.*
    from {{ ref('deduped') }} as deduped
    left join (select doc_id, item from {{ ref('contamination') }}) using (doc_id)
    where item is null or messages is null
)

from ({{ long_enough_without_cuts('documents', 'cuts') }})
{% endif %}
