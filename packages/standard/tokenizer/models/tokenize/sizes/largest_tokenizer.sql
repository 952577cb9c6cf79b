{{ config(
    materialized='fitted',
    trainer='fit_tokenizer',
    arguments={'vocab_size': (var('compare_vocab_sizes') or [257]) | max},
) }}

select text
from {{ ref('vocabulary_texts') }}
where split = 'train'
order by {{ seeded_hash('text') }}
limit {{ number_var('tokenizer_documents', 1) }}
