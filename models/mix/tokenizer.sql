{{ config(
    materialized='fitted',
    trainer='fit_tokenizer',
    arguments={
        'name': var('tokenizer'),
        'vocab_size': number_var('vocab_size', 257),
        'end_token': var('end_token'),
        'chat_template': var('chat_template'),
    },
    files=[var('tokenizer'), var('chat_template')] | select | list,
    frozen=var('freeze_tokenizer'),
) }}

{% if var('tokenizer') %}
-- A tokenizer that is named needs no training text.
select '' as text
where false
{% else %}
-- The start of each document is enough, and keeps one long book from shaping the vocabulary.
with starts as (
    select substr(text, 1, 4000) as text
    from {{ ref('decontaminated') }}
)

select text
from starts
order by {{ seeded_hash('text') }}
limit {{ number_var('tokenizer_documents', 1) }}
{% endif %}
