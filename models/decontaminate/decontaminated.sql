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
)

select * exclude (is_cut)
from ({{ without_cuts(ref('deduped'), 'cuts') }})
-- A chat goes whole, since its turns would still hold what its text has lost.
where not is_cut or (messages is null and text <> '')
{% endif %}
