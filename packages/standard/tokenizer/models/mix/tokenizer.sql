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
{% elif var('balance_languages') %}
-- The languages take turns by the mix's temperature, so that a small one is not spelled out byte by byte.
with hashed as (
    select doc_id, language, {{ seeded_hash('text') }} as text_hash
    from {{ input_of('mixed') }}
),

turns as (
    select
        doc_id,
        text_hash,
        row_number() over (partition by language order by text_hash, doc_id)
        / power(count(*) over (partition by language), 1 / {{ number_var('mix_temperature', 0.1) }}) as turn
    from hashed
),

chosen as (
    select doc_id, text_hash
    from turns
    order by round(turn, 9), text_hash, doc_id
    limit {{ number_var('tokenizer_documents', 1) }}
)

-- The start of each document is enough, and keeps one long book from shaping the vocabulary.
select substr(text, 1, 4000) as text
from {{ input_of('mixed') }}
join chosen using (doc_id)
order by text_hash
{% else %}
-- The start of each document is enough, and keeps one long book from shaping the vocabulary.
with starts as (
    select substr(text, 1, 4000) as text
    from {{ input_of('mixed') }}
)

select text
from starts
order by {{ seeded_hash('text') }}
limit {{ number_var('tokenizer_documents', 1) }}
{% endif %}
