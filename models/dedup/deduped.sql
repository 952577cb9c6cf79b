{% set survivors %}
select *
from {{ ref('filtered') }}
anti join {{ ref('duplicates') }} using (doc_id)
{% endset %}

{% if not passage_vars() %}
{{ survivors }}
{% else %}
{{ config(materialized='external') }}

with survivors as ({{ survivors }}),

shortened as ({{ without_cuts('survivors', ref('passage_cuts')) }}),

counted as (
    select * replace (case when is_cut then gopher_signals(text).word_count else word_count end as word_count)
    from shortened
)

select * exclude (is_cut)
from counted
where not is_cut or word_count >= greatest({{ threshold('min_words') }}, 1)
{% endif %}
