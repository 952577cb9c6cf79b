{{ config(materialized='external', export=['jsonl']) }}

-- The Gopher rules, with dolma's definitions and the thresholds of Dolma v1.6.
with measured as (
    select *, dolma_gopher_signals(text) as gopher
    from {{ ref('documents') }}
)

select * exclude (gopher)
from measured
where gopher.word_count between 50 and 100000
  and gopher.median_word_length between 3 and 10
  and gopher.symbol_word_share <= 0.1
  and gopher.alphabetic_word_share >= 0.8
  and gopher.stop_word_count >= 2
  and gopher.bullet_line_share <= 0.9
  and gopher.ellipsis_line_share <= 0.3
  and gopher.repeated_line_share <= 0.3
  and gopher.repeated_line_char_share <= 0.3
  and gopher.top_2gram_char_share <= 0.2
  and gopher.top_3gram_char_share <= 0.18
  and gopher.top_4gram_char_share <= 0.16
  and gopher.repeated_5gram_char_share <= 0.15
  and gopher.repeated_6gram_char_share <= 0.14
  and gopher.repeated_7gram_char_share <= 0.13
  and gopher.repeated_8gram_char_share <= 0.12
  and gopher.repeated_9gram_char_share <= 0.11
  and gopher.repeated_10gram_char_share <= 0.1
