_on_text:
  defaults: {subset: text}

cleaning___char___normalize_whitespace:
  like: _on_text
  text: "{{ dataverse_normalize_whitespace(<< text | jinja >>) }}"

cleaning___char___remove_unprintable:
  like: _on_text
  text: "{{ remove_control_characters(<< text | jinja >>, keep='\\n') }}"

cleaning___char___remove_accent:
  like: _on_text
  text: remove_accents(<< text >>, 'NFD')

cleaning___document___split_by_word:
  like: _on_text
  defaults: {word_per_chunk: 100, delimiter: " "}
  pieces: dataverse_chunks(text, << var('words_per_chunk', word_per_chunk) >>, << delimiter >>)

cleaning___html___extract_plain_text:
  like: _on_text
  defaults: {use_trafilatura: false}
  text: html_to_text(<< text >><% if use_trafilatura %>, true<% endif %>)
  note: the text comes from etl's own extractor, so its layout and its main content may differ.

cleaning___korean___reduce_emoticon:
  like: _on_text
  defaults: {num_repeats: 2}
  text: reduce_korean_emoticons(<< text >>, << var('max_emoticon_repeats', num_repeats) >>)
  note: repeats are shortened, which Dataverse's pattern fails to do.

cleaning___korean___filter_by_ratio:
  like: _on_text
  defaults: {filter_type: word, korean_ratio: 0.5}
  choices: {filter_type: [word, char]}
  note: Chinese characters and kana do not count as Korean.
  measure:
    korean_ratio: |
      len(regexp_extract_all(<< text >>, '\p{Hangul}[\pL\pN_]*'))
          / nullif(len(regexp_extract_all(<< text >>, '[\pL\pN_]+')), 0)
  where: << within(measured, korean_ratio) >>
  variants:
    - when: filter_type == 'char'
      measure:
        korean_ratio: "{{ script_share(<< text | jinja >>, 'Hangul') }}"

cleaning___length___char_len_filter:
  like: _on_text
  takes: {min_len: number, max_len: number}
  measure:
    char_len: length(<< text >>)
  where: << within(measured, min_len, max_len) >>

cleaning___length___word_len_filter:
  like: cleaning___length___char_len_filter
  measure:
    word_len: len(regexp_extract_all(<< text >>, '[^\s\v\x1c-\x1f\x85\pZ]+'))

cleaning___number___normalize:
  like: _on_text
  defaults: {assign_number: 0}
  text: "{{ normalize_digits(<< text | jinja >>, << assign_number >>) }}"

cleaning___table___merge_col_vertical:
  defaults: {merge_col_name: merge_col}
  needs: {col1: text, col2: text}
  pieces: "list_filter([<< field(col1) >>, << field(col2) >>], lambda one: one is not null)"
  text_becomes: merge_col_name
  note: the merged column is the text from here on.
  # A copy in `meta` would escape later cleaning and masking.
  variants:
    - when: "'meta' in field(col1) and 'meta' in field(col2)"
      fields: {col1: "null", col2: "null"}
    - when: "'meta' in field(col1)"
      fields: {col1: "null"}
    - when: "'meta' in field(col2)"
      fields: {col2: "null"}

cleaning___unicode___normalize:
  like: _on_text
  text: normalize_unicode(<< text >>)

cleaning___unicode___replace_punct:
  like: _on_text
  text: normalize_punctuation(<< text >>)
  note: a full-width 1 becomes a 1, not a quote.

cleaning___unicode___remove_punct:
  like: _on_text
  text: remove_typographic_punctuation(<< text >>)

_number_pattern:
  like: _on_text
  defaults: {random_pii: true, replace_pii: false, start_token: "", end_token: ""}
  text: >-
    scramble_digits(<< text >>, << checked_pattern(pattern) >>, << start_token >>, << end_token >>, {{ var('seed') }})
  note: the made-up digits follow the var seed.
  variants:
    - when: replace_pii or not random_pii
      note: null
      text: >-
        <% set before, token, after = [start_token, replace_token, end_token] | map('replace', '\\', '\\\\') %>
        replace_matches(<< text >>, << checked_pattern(pattern) >>, << before ~ (token if replace_pii else '\\g<0>') ~ after >>)

pii___card___replace_card_number:
  like: _number_pattern
  defaults: {pattern: '\d{4}-\d{4}-\d{4}-\d{4}', replace_token: "[CARD_NUMBER]"}

pii___nin___replace_korean_rrn:
  like: _number_pattern
  defaults: {pattern: '\d{6}-\d{7}', replace_token: "[NIN]"}

quality___language___fasttext_filter:
  like: _on_text
  defaults: {top_k: 1, score_rounding: 2, threshold: 0.0}
  takes: {whitelist: texts, blacklist: texts}
  let:
    judged: replace(<< text >>, chr(10), ''), << fetched('language_model') >>
    listed: << var('languages', whitelist) if whitelist else var('unwanted_languages', blacklist or none) >>
  measure:
    lang: fasttext_label(<< judged >>).label
    lang_score: &score round(fasttext_label(<< judged >>).score, << score_rounding >>)
  where: >-
    <% if whitelist or blacklist %><< lang_column >> <% if blacklist %>not <% endif %>in << listed >> and
    <% endif %><< within(measured, threshold) >>
  variants:
    - when: whitelist and blacklist
      unsupported: it takes a `whitelist` or a `blacklist`, not both
    - when: top_k > 1 and (whitelist or blacklist)
      measure:
        langs: fasttext_labels(<< judged >>, << var('likeliest_languages', top_k) >>)
        lang_score: *score
      where: >-
        len(list_filter(<< langs_column >>, lambda one: one in << listed >>)) <% if blacklist %>=<% else %>><% endif %> 0
        and << within(measured, threshold) >>

utils___sampling___random:
  defaults: {replace: false, sample_n_or_frac: 0.1}
  ignores: [seed]
  stage: select
  note: the sample is drawn by a hash of each text and the var seed, and a share is met exactly.
  models:
    selected:
      about: A seeded sample.
      config: {materialized: external}
      query: |
        {{ random_sample(<< input | jinja >>, <% if sample_n_or_frac is integer %>count=<< setting('sample_count', sample_n_or_frac) >>
        <%- else %>share=<< setting('sample_share', sample_n_or_frac) >><% endif %>) }}
  variants:
    - when: replace
      unsupported: "a sample with replacement repeats documents: remove `replace`, or use the macro `resample`"
