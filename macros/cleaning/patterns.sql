{#
  Replace the matches of several regular expressions, in order, as in replace_content_mapper. A dot matches a newline
  too. The syntax is RE2's, which takes linear time and has no lookarounds.
  Example: {{ replace_patterns("'a1 b22'", {'[0-9]+': '#', ' ': ''}) }} => 'a#b#'
#}
{% macro replace_patterns(text, replacements) -%}
{{ 'regexp_replace(' * replacements | length }}{{ text }}
{%- for pattern, replacement in replacements.items() -%}
, {{ sql_string(pattern) }}, {{ sql_string(replacement) }}, 'gs')
{%- endfor %}
{%- endmacro %}

{#
  Remove the links that start with `scheme://` or `www.`. The punctuation after one stays.
  Example: {{ remove_links("'See https://example.org/a_(b), std::map.'", '<URL>') }} => 'See <URL>, std::map.'
#}
{% macro remove_links(text, replacement='') -%}
{{ _replace_with_text(text, '(?i)\\b(?:[a-z][a-z0-9+]*://|www\\d{0,3}\\.)' ~ _rest_of_link('"，。、（）'), replacement) }}
{%- endmacro %}

{#
  Remove links as clean_links_mapper does, where any `word:word`, and a domain with a path, is a link too.
  Example: {{ datajuicer_remove_links("'at example.org/news or note:this.'") }} => 'at  or .'
#}
{% macro datajuicer_remove_links(text, replacement='') -%}
{% set starts = ['[a-z][\\w-]+:(?:/{1,3}|[a-z0-9%])', 'www\\d{0,3}\\.', '[a-z0-9.-]+\\.[a-z]{2,4}/'] -%}
{{ _replace_with_text(text, '(?i)\\b(?:' ~ starts | join('|') ~ ')' ~ _rest_of_link(''), replacement) }}
{%- endmacro %}

{#
  Remove e-mail addresses as clean_email_mapper does, which needs the domain in lower case. `mask_pii` finds more.
  Example: {{ datajuicer_remove_emails("'a@example.org, B@Example.ORG'") }} => ', B@Example.ORG'
#}
{% macro datajuicer_remove_emails(text, replacement='') -%}
{{ _replace_with_text(text, '[\\w.+-]+@[a-z0-9_.+-]+\\.[a-z]+', replacement) }}
{%- endmacro %}

{#
  Remove IP addresses as clean_ip_mapper does, which also takes versions for addresses. `mask_pii` is more careful.
  Example: {{ datajuicer_remove_ips("'v3.1.4.1 on 10.0.0.256'") }} => 'v on 6'
#}
{% macro datajuicer_remove_ips(text, replacement='') -%}
{% set byte, group = '(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)', '[0-9a-fA-F]{1,4}' -%}
{{ _replace_with_text(text, '(?:' ~ byte ~ '\\.){3}' ~ byte ~ '|(?:' ~ group ~ ':){7}' ~ group, replacement) }}
{%- endmacro %}

{#
  Remove control characters, other than those in `keep`. Keeping only the newline is char___remove_unprintable.
  Example: {{ remove_control_characters("'a' || chr(7) || e'\\tb'") }} => e'a\tb'
#}
{% macro remove_control_characters(text, keep='\n\t') -%}
{{ _replace_with_text(text, '[^\\P{Cc}' ~ _escaped(keep) ~ ']+', '') }}
{%- endmacro %}

{#
  Remove the given characters, as in remove_specific_chars_mapper. By default they are bullets and shapes.
  Example: {{ remove_characters("'● a^b]'") }} || {{ remove_characters("'a^b]'", '^]') }} => ' a^b]ab'
#}
{% macro remove_characters(text, characters='■□▲▴▷►▻▼◆●∆♡❖') -%}
{{ _replace_with_text(text, '[' ~ _escaped(characters) ~ ']+', '') if characters else text }}
{%- endmacro %}

{#
  Replace every digit, of any script, with `digit`, as in number___normalize.
  Example: {{ normalize_digits("'3.14 or ٣'") }} => '0.00 or 0'
#}
{% macro normalize_digits(text, digit=0) -%}
{{ _replace_with_text(text, '\\p{Nd}', digit) }}
{%- endmacro %}

{#
  Trim a text, and make each run of whitespace within a line one space, as in char___normalize_whitespace.
  Example: {{ dataverse_normalize_whitespace("e' a \\t b\\n\\nc '") }} => e'a b\n\nc'
#}
{% macro dataverse_normalize_whitespace(text) -%}
{% set blank = '\\t\\v\\f\\x1c-\\x1f\\x85\\pZ' -%}
{{ replace_patterns(text, {'[' ~ blank ~ ']+': ' ', '^[ \\r\\n]+|[ \\r\\n]+$': ''}) }}
{%- endmacro %}

{#
  Keep only Han, and the ASCII letters, digits and common punctuation if wanted, as in
  remove_non_chinese_character_mapper.
  Example: {{ keep_chinese("'你好，Bob№5'", letters=false) }} => '你好，5'
#}
{% macro keep_chinese(text, letters=true, digits=true, punctuation=true) -%}
{% set kept = '\\x{4e00}-\\x{9fa5}' ~ ('A-Za-z' if letters) ~ ('0-9' if digits) -%}
{{ _replace_with_text(text, '[^' ~ kept ~ (_escaped(' .,-%/*+&!()，。！•、—《》“”？＆（）：·') if punctuation) ~ ']+', '') }}
{%- endmacro %}

{#
  Remove the runs of over `max_length` characters that have no space. The limit is 999 at most. Scripts that are
  written without spaces are spared.
  Example: {{ remove_long_words("'a aGVsbG8gd29ybGQ= 这是一个很长的句子没有空格'", 10) }} => 'a 这是一个很长的句子没有空格'
#}
{% macro remove_long_words(text, max_length=100) -%}
{% set spaced = '[^\\s\\x{e00}-\\x{109f}\\x{1780}-\\x{17ff}\\x{3000}-\\x{9fff}\\x{ff00}-\\x{ffef}]' -%}
{{ _replace_with_text(text, spaced ~ '{' ~ (_number('max_length', max_length, 1, 999) + 1) ~ ',} ?', '') }}
{%- endmacro %}

{#
  Remove the lines of nothing but punctuation and symbols, as datatrove's SymbolLinesFormatter does.
  Example: {{ remove_symbol_lines("e'Title\\n=====\\n* * *\\nText'") }} => e'Title\nText'
#}
{% macro remove_symbol_lines(text) -%}
{{ _replace_with_text(text, '(?m)^ *[\\pP\\pS][\\pP\\pS ]*$\\n?', '') }}
{%- endmacro %}

{#
  Strip whitespace of any kind from a text's ends, as Python's `strip` does. SQL's `trim` takes only spaces.
  Example: {{ strip_whitespace("e'\\n a b\\t'") }} => 'a b'
#}
{% macro strip_whitespace(text) -%}
trim({{ text }}, {{ sql_string(' \t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000') }})
{%- endmacro %}

{#
  Return what document_deduplicator compares: the stripped text, optionally in lower case, and optionally without
  whitespace, digits and ASCII punctuation.
  Example: {{ datajuicer_key("' Page 2, é!'", lowercase=true, letters_only=true) }} => 'pageé'
#}
{% macro datajuicer_key(text, lowercase=false, letters_only=false) -%}
{% set cased = 'lower(' ~ text ~ ')' if lowercase else text -%}
{{ _replace_with_text(cased, '[\\s\\v\\x1c-\\x1f\\x85\\pZ\\p{Nd}[:punct:]]+', '') if letters_only else strip_whitespace(cased) }}
{%- endmacro %}

{% macro _replace_with_text(text, pattern, replacement) -%}
regexp_replace({{ text }}, {{ sql_string(pattern) }}, {{ sql_string(replacement | replace('\\', '\\\\')) }}, 'g')
{%- endmacro %}

{# Return the pattern for what follows a link's start. Brackets may nest twice, and a link ends in no punctuation. #}
{% macro _rest_of_link(stops) -%}
  {%- set plain = '[^\\s\\v\\x85\\pZ()<>' ~ stops -%}
  {%- set bracketed = '\\((?:' ~ plain ~ ']|\\(' ~ plain ~ ']+\\))*\\)' -%}
  (?:{{ plain }}]|{{ bracketed }})+(?:{{ bracketed }}|{{ plain }}`!\[\]{};:'".,?«»“”‘’])
{%- endmacro %}

{# Escape characters for use in a pattern's square brackets. #}
{% macro _escaped(characters) -%}
  {%- for one in characters %}{{ {'\n': '\\n', '\t': '\\t'}.get(one) or ('\\' if one in '\\[]^-:') ~ one }}{% endfor -%}
{%- endmacro %}
