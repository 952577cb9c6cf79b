{#
  Return whether a text passes Gopher's rules at their published limits. `signals` is a column that holds
  `dolma_gopher_signals(text)`, and the limits are those of Dolma v1.6.
  Example: select {{ dolma_gopher_rules('s') }} from (select dolma_gopher_signals('Too short.') as s) => false
#}
{% macro dolma_gopher_rules(signals) -%}
(
    {{ signals }}.median_word_length between 3 and 10
    and {{ signals }}.symbol_word_share <= 0.1
    and {{ signals }}.repeated_line_char_share <= 0.3
    and {{ _shared_gopher_rules(signals) }}
)
{%- endmacro %}

{#
  Return whether a text passes Gopher's rules in datatrove. `signals` is a column that holds
  `datatrove_gopher_signals(text)`.
#}
{% macro datatrove_gopher_rules(signals) -%}
(
    {{ signals }}.mean_word_length between 3 and 10
    and {{ signals }}.hash_ratio <= 0.1
    and {{ signals }}.ellipsis_ratio <= 0.1
    and {{ signals }}.repeated_line_char_share <= 0.2
    and {{ signals }}.repeated_paragraph_share <= 0.3
    and {{ signals }}.repeated_paragraph_char_share <= 0.2
    and {{ _shared_gopher_rules(signals) }}
)
{%- endmacro %}

{#
  Return whether a text passes C4's rules. `cleaned` is a column that holds `c4_clean(text)`. With `min_long_lines=3`
  it is also mC4's paragraph rule. For C4's bad words, add `flagged_word_share(text, language) = 0`.
  Example: select {{ c4_rules('c', 2) }} from (select c4_clean('It is a dam. It holds water.') as c) => true
#}
{% macro c4_rules(cleaned, min_sentences=5, min_long_lines=0) -%}
(
    not {{ cleaned }}.has_lorem_ipsum
    and not {{ cleaned }}.has_curly_bracket
    and {{ cleaned }}.sentence_count >= {{ min_sentences }}
    {%- if min_long_lines %}
    and {{ cleaned }}.long_line_count >= {{ min_long_lines }}
    {%- endif %}
)
{%- endmacro %}

{#
  Return whether a text passes C4's rules as dolma has them, which look at all of it. `dolma_c4_lines` cuts its lines.
  Example: {{ dolma_c4_rules("'Please enable JavaScript.'") }} => false
#}
{% macro dolma_c4_rules(text='text') -%}
(not regexp_matches({{ text }}, '(?i)\{|lorem ipsum|javascript') and flagged_word_share({{ text }}, 'en') = 0)
{%- endmacro %}

{#
  Keep only the lines that have three words and end in `.`, `?`, `!` or `"`.
  Example: {{ dolma_c4_lines("e'Our menu today\\nIt is a dam.\\nBye now.'") }} => 'It is a dam.'
#}
{% macro dolma_c4_lines(text='text') -%}
array_to_string(list_filter(
    str_split({{ text }}, chr(10)), lambda line: regexp_matches(line, '\S\s+\S+\s+\S*[.?!"]\s*$')
), chr(10))
{%- endmacro %}

{#
  Return whether a text passes FineWeb's own rules. `signals` is a column that holds `fineweb_signals(text)`.
  Example: select {{ fineweb_rules('s') }} from (select fineweb_signals(e'Home\nShop\nCart') as s) => false
#}
{% macro fineweb_rules(signals) -%}
(
    {{ signals }}.ended_line_share >= 0.12
    and {{ signals }}.short_line_share <= 0.67
    and {{ signals }}.repeated_line_char_share <= 0.01
    and {{ signals }}.newline_ratio <= 0.3
)
{%- endmacro %}

{#
  Return whether source code looks written by a person, by the limits of Codex, The Stack and RedPajama: no minified
  lines, data or generated files. `signals` is a column that holds `datajuicer_signals(text, 0, 0)`.
  Example: select {{ code_rules('s') }} from (select text, datajuicer_signals(text, 0, 0) as s
    from (select '// Auto-generated. Do not edit.' as text)) => false
#}
{% macro code_rules(signals, text='text') -%}
(
    {{ signals }}.max_line_length <= 1000
    and {{ signals }}.mean_line_length <= 100
    and {{ signals }}.alphanumeric_share >= 0.25
    and not regexp_matches(substr({{ text }}, 1, 500), '(?i)auto-?generated|automatically generated|do not edit')
    and not contains(substr({{ text }}, 1, 100), '<?xml version=')
    and not regexp_matches({{ text }}, '[A-Za-z0-9+/=\n]{1000}')
)
{%- endmacro %}

{#
  Return the share of the characters, blanks aside, that are of a Unicode script. With `words`, the share of the words
  that have one. Hangul gives korean___filter_by_ratio by characters.
  Example: {{ script_share("'한글 ok'", 'Hangul') }} => 0.5
#}
{% macro script_share(text, script, words=false) -%}
  {%- set own = '\\p{' ~ script ~ '}' -%}
  (len(regexp_extract_all({{ text }}, {{ sql_string(own ~ ('\\S*' if words)) }}))
  / greatest(len(regexp_extract_all({{ text }}, '\S{{ '+' if words }}')), 1))
{%- endmacro %}

{% macro _shared_gopher_rules(signals) -%}
    {{ signals }}.word_count between 50 and 100000
    and {{ signals }}.alphabetic_word_share >= 0.8
    and {{ signals }}.stop_word_count >= 2
    and {{ signals }}.bullet_line_share <= 0.9
    and {{ signals }}.ellipsis_line_share <= 0.3
    and {{ signals }}.repeated_line_share <= 0.3
    {%- for size, limit in {2: 0.2, 3: 0.18, 4: 0.16}.items() %}
    and {{ signals }}.top_{{ size }}gram_char_share <= {{ limit }}
    {%- endfor %}
    {%- for size, limit in {5: 0.15, 6: 0.14, 7: 0.13, 8: 0.12, 9: 0.11, 10: 0.1}.items() %}
    and {{ signals }}.repeated_{{ size }}gram_char_share <= {{ limit }}
    {%- endfor %}
{%- endmacro %}
