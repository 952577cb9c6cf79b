-- threshold() gives the var of that name, or its override for the document's source, kind or language.
-- A rule whose var is null is left out.
select *
from {{ with_allowed_license(ref('scored')) }}
{{ without_blocked_as_read() }}
where word_count >= {{ threshold('min_words') }}
  and word_count <= {{ threshold('max_words') }}
  and (kind = 'code' or {{ in_languages('languages') }})
  and language_score >= {{ threshold('min_language_score') }}
  and alphabetic_word_share >= {{ threshold('min_alphabetic_word_share') }}
  and symbol_word_share <= {{ threshold('max_symbol_word_share') }}
  and bullet_line_share <= {{ threshold('max_bullet_line_share') }}
  and ellipsis_line_share <= {{ threshold('max_ellipsis_line_share') }}

  -- Rules for English, and for the languages to which thresholds_by_language gives these limits.
  and ({{ language_is_spared('min_mean_word_length') }} or mean_word_length >= {{ threshold('min_mean_word_length') }})
  and ({{ language_is_spared('max_mean_word_length') }} or mean_word_length <= {{ threshold('max_mean_word_length') }})
  and ({{ language_is_spared('min_stop_words') }} or stop_word_count >= {{ threshold('min_stop_words') }})

  -- Repetition.
  and repeated_line_share <= {{ threshold('max_repeated_line_share') }}
  and repeated_line_char_share <= {{ threshold('max_repeated_line_char_share') }}
  and repeated_paragraph_share <= {{ threshold('max_repeated_paragraph_share') }}
  and repeated_paragraph_char_share <= {{ threshold('max_repeated_paragraph_char_share') }}
  and top_2gram_char_share <= {{ threshold('max_top_2gram_char_share') }}
  and top_3gram_char_share <= {{ threshold('max_top_3gram_char_share') }}
  and top_4gram_char_share <= {{ threshold('max_top_4gram_char_share') }}
  and repeated_5gram_char_share <= {{ threshold('max_repeated_5gram_char_share') }}
  and repeated_6gram_char_share <= {{ threshold('max_repeated_6gram_char_share') }}
  and repeated_7gram_char_share <= {{ threshold('max_repeated_7gram_char_share') }}
  and repeated_8gram_char_share <= {{ threshold('max_repeated_8gram_char_share') }}
  and repeated_9gram_char_share <= {{ threshold('max_repeated_9gram_char_share') }}
  and repeated_10gram_char_share <= {{ threshold('max_repeated_10gram_char_share') }}

  -- Content.
  and junk_score <= {{ threshold('max_junk_score') }}
  and adult_share <= {{ threshold('max_adult_share') }}
  and blocked_by is null
  and toxicity <= {{ threshold('max_toxicity') }}
  and pii_count <= {{ pii_limit() }}

  -- Learned scores, which need the var `trusted`.
  and (is_trusted or quality_score >= {{ threshold('min_quality_score') }})
  and (is_trusted or coalesce(perplexity, 0) <= {{ threshold('max_perplexity') }})
  and (is_trusted or {{ kept_by_pareto('quality_score') }})
