{{ config(materialized='external') }}

-- Four cleaners and eight filters, with Data-Juicer's definitions and the limits of its RedPajama-C4 recipe.
with cleaned as (
    select * replace (
        datajuicer_normalize_whitespace(normalize_punctuation(
            {{ datajuicer_remove_links(datajuicer_remove_emails('text')) }}
        )) as text
    )
    from {{ ref('documents') }}
),

measured as (
    select *, datajuicer_signals(text) as signals
    from cleaned
)

select * exclude (signals)
from measured
where signals.length >= 10
  and signals.alphanumeric_share between 0.65 and 0.9
  and signals.mean_line_length between 10 and 3000
  and signals.max_line_length between 10 and 4000
  and signals.special_char_share <= 0.4
  and signals.word_count between 20 and 10000
  and signals.word_repetition <= 0.231
  and signals.char_repetition <= 0.3
