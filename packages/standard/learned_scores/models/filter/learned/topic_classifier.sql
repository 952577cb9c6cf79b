{% set origin = _topic_source() %}
{{ config(enabled=origin is not none, materialized='fitted') }}

{% set examples %}
{% if origin == 'clusters' %}
{{ config(trainer='fit_topics', arguments={'count': whole_var('topics', 2), 'seed': var('seed')}) }}
select {{ _excerpt() }} as text
from {{ input_of('scored') }} as documents
where length(text) >= 200
order by {{ seeded_hash('documents.text') }}
limit 10000
{% else %}
{{ config(trainer='fit_classifier', arguments={'features': 'words', 'seed': var('seed')}) }}
{% if origin == 'labels' %}
select {{ _excerpt() }} as text, meta ->> 'label' as label
from {{ source('labelled_texts', 'topic_labels') }}
{% else %}
select excerpt as text, topic as label
from {{ ref('topic_choices') }}
{% endif %}
{% endif %}
{% endset %}
{{ _examples(examples) }}
