{{ config(materialized='external', allow_empty=true) }}

{# To a static model, all long texts on one topic look much alike. #}
{% set usual = 0.98 if 'is_static' in column_types(ref('embedder')) else 0.95 %}
{% set threshold = usual if var('semantic_threshold') is none else number_var('semantic_threshold', 0, 1) %}

with chats as (
    select text_hash, answer_embedding, facts
    from {{ ref('distinct_embeddings') }}
    where facts is not null
)

-- A chat's embedding is that of its prompt, so its answers must be as alike, and its facts the same.
select pairs.*
from ({{ semantic_pairs(ref('distinct_embeddings'), 'text_hash', ref('centroids'), threshold) }}) as pairs
left join chats as ones on ones.text_hash = pairs.one
left join chats as others on others.text_hash = pairs.other
where ones.facts is not distinct from others.facts
  and coalesce({{ cosine_similarity('ones.answer_embedding', 'others.answer_embedding') }}, 1) >= {{ threshold }}
