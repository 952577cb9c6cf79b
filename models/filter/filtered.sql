{{ check_threshold_names() }}

{% set action = choice_var('on_disallowed_license', ['drop', 'fail']) -%}
{% set drops_by_license = var('allowed_licenses') is not none and action == 'drop' -%}

-- threshold() gives the var of that name, or its override for the document's source or kind.
{% if drops_by_license -%}
select * exclude (disallowed_license)
from (select *, {{ disallowed_license(var('allowed_licenses')) }} as disallowed_license from {{ ref('scored') }})
{% else -%}
select *
from {{ ref('scored') }}
{% endif -%}
{% if seed_has_rows('blocked_urls') -%}
anti join {{ ref('blocked_as_read') }} using (doc_id)
{% endif -%}
where word_count >= {{ threshold('min_words') }}
  and word_count <= {{ threshold('max_words') }}
  {%- if var('languages') %}
  and (kind = 'code' or {{ in_languages('languages') }})
  {%- endif %}
  and language_score >= {{ threshold('min_language_score') }}
  and alphabetic_word_share >= {{ threshold('min_alphabetic_word_share') }}
  and symbol_word_share <= {{ threshold('max_symbol_word_share') }}
  and bullet_line_share <= {{ threshold('max_bullet_line_share') }}
  and ellipsis_line_share <= {{ threshold('max_ellipsis_line_share') }}

  -- Rules that were made for English.
  and (language <> 'en' or mean_word_length >= {{ threshold('min_mean_word_length') }})
  and (language <> 'en' or mean_word_length <= {{ threshold('max_mean_word_length') }})
  and (language <> 'en' or stop_word_count >= {{ threshold('min_stop_words') }})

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
  and blocked_by is null
  {%- if drops_by_license %}
  and disallowed_license is null
  {%- endif %}
  and toxicity <= {{ threshold('max_toxicity') }}
  and pii_count <= {{ 0 if var('pii_action') == 'drop' and var('max_pii_count') is none else threshold('max_pii_count') }}
  {%- if var('trusted') %}

  -- Learned scores. The trusted documents are what they measure against.
  and (is_trusted or quality_score >= {{ threshold('min_quality_score') }})
  and (is_trusted or coalesce(perplexity, 0) <= {{ threshold('max_perplexity') }})
  {%- if var('quality_pareto') %}
  and (is_trusted or {{ pareto_keep('quality_score', number_var('quality_pareto', 0)) }})
  {%- endif %}
  {%- elif var('min_quality_score') or var('quality_pareto') or var('max_perplexity') %}
  {{ exceptions.raise_compiler_error('a limit on quality or perplexity needs the var `trusted`, which says what to learn from') }}
  {%- endif %}
