{# Detect the `language` and `language_score` of a text, from CLD2 or from the var `language_model`. #}
{% macro language_of(text) -%}
{% if var('language_model') %}fasttext_language({{ text }}, {{ ref('language_identifier') }}){% else %}detect_language({{ text }}){% endif %}
{%- endmacro %}

{#
  Count the `stop_words` that `thresholds_by_language` gives a language, in place of the English ones. Use it after
  `gopher.*` in `scored`.
#}
{% macro with_own_stop_words() -%}
  {%- set lists = {} -%}
  {%- for code, overrides in (var('thresholds_by_language') or {}).items() if overrides.get('stop_words') -%}
    {%- do lists.update({code | string: _as_list(overrides.stop_words) | map('string') | list}) -%}
  {%- endfor -%}
  {%- if lists -%}
    {{ ' ' }}replace (coalesce(listed_word_count(prose, detected.language, {{ sql_string(tojson(lists)) }}), gopher.stop_word_count) as stop_word_count)
  {%- endif -%}
{%- endmacro %}

{#
  Return a query that suggests an entry of `thresholds_by_language`, as `setting`, for each language with
  `min_documents` web pages or more. Each limit leaves out about `share` of its pages, and its stop words are the
  eight that most pages have.
#}
{% macro derive_thresholds(share=0.01, min_documents=100) -%}
{%- set limits = ['min_mean_word_length', 'max_mean_word_length', 'min_alphabetic_word_share', 'max_repeated_line_share',
    'max_top_2gram_char_share', 'max_top_3gram_char_share', 'max_top_4gram_char_share', 'max_repeated_5gram_char_share',
    'max_repeated_10gram_char_share'] -%}
with pages as (
    select *, count(*) over (partition by language) as documents
    from (select * exclude (text) from {{ ref('scored') }})
    where kind = 'web' and language <> 'und' and word_count >= 50 and junk_score <= 0.5
),

limits as (
    select language, max(documents) as documents
        {%- for name in limits %},
        {%- set is_min = name.startswith('min_') %}
        {{ 'floor' if is_min else 'ceil' }}(100 * quantile_cont({{ name[4:] }}, {{ share if is_min else 1 - share }})) / 100 as {{ name }}
        {%- endfor %}
    from pages
    where documents >= {{ min_documents }}
    group by language
),

sampled as (
    select doc_id, count(*) over (partition by language) as sample_size
    from (select doc_id, language from pages qualify row_number() over (partition by language order by doc_id) <= 2000)
),

-- Each Han or kana character is a word, as it is where they are counted.
words as (
    select language, sample_size, unnest(list_distinct(regexp_extract_all(
        lower(substr(text, 1, 2000)), '[\x{3041}-\x{30ff}\x{3400}-\x{9fff}]|[^\P{L}\x{3041}-\x{9fff}](?:[^\P{L}\x{3041}-\x{9fff}]|\p{M})*'
    ))) as word
    from {{ ref('scored') }}
    join sampled using (doc_id)
),

common as (
    select language, word, count(*) / max(sample_size) as page_share
    from words
    group by language, word
    qualify row_number() over (partition by language order by page_share desc, word) <= 8
),

-- In a script like Thai's no word stands alone, so none is common.
stop_words as (
    select language, list(word order by page_share desc, word) as stop_words
    from common
    group by language
    having min(page_share) >= 0.25
)

select
    limits.*,
    stop_words,
    concat(
        chr(39), language, chr(39), ': {',
        {%- for name in limits %}
        '{{ ', ' if not loop.first }}{{ name }}: ', {{ name }},
        {%- endfor %}
        ', min_stop_words: 2, stop_words: [' || chr(39) || array_to_string(stop_words, chr(39) || ', ' || chr(39)) || chr(39) || ']',
        '}'
    ) as setting
from limits
left join stop_words using (language)
order by documents desc, language
{%- endmacro %}
