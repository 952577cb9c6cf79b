{{ config(materialized='table') }}

with held_out as (
    select language, text
    from {{ ref('vocabulary_texts') }}
    where split = 'held_out'
    order by {{ seeded_hash('text') }}
    limit {{ number_var('tokenizer_documents', 1) }}
),

-- BPE learns its merges in order, so a smaller vocabulary is the start of a larger one.
counted as (
    {%- for size in var('compare_vocab_sizes') or [257] %}
    select {{ size }} as vocab_size, language, strlen(text) as bytes,
        count_tokens_with_fewer(text, {{ ref('largest_tokenizer') }}, {{ size }}) as tokens
    from held_out
    {{ 'union all' if not loop.last }}
    {%- endfor %}
)

select language, vocab_size, count(*) as documents, round(sum(bytes) / sum(tokens), 3) as bytes_per_token
from counted
group by language, vocab_size
order by documents desc, language, vocab_size
