_filter:
  defaults: {min_closed_interval: true, max_closed_interval: true, reversed_range: false}

_length_filter:
  like: _filter
  defaults: {min_len: 10.0}
  takes: {max_len: number}
  where: << within(measured, min_len, max_len) >>

_ratio_filter:
  like: _filter
  where: << within(measured, min_ratio, max_ratio) >>

_word_filter:
  like: _ratio_filter
  defaults: {lang: en, tokenization: false}
  let:
    words: <% if tokenization %>sentence_pieces(<< text >>, << fetched('pieces', lang) >>)<% else %><< text >><% endif %>

_list_filter:
  like: _word_filter
  defaults: {use_words_aug: false, words_aug_join_char: ""}
  takes: {words_aug_group_sizes: list}
  let:
    groups: <% if use_words_aug %>, null, << words_aug_group_sizes or [2] >>, << words_aug_join_char >><% endif %>

alphanumeric_filter:
  like: _ratio_filter
  defaults: {tokenization: false, min_ratio: 0.25}
  takes: {max_ratio: number}
  measure:
    alnum_ratio: datajuicer_signals(<< text >>, 0, 0).alphanumeric_share
  variants:
    - when: tokenization
      let:
        tokenizer: << fetched('tokenizer', 'EleutherAI/pythia-6.9b-deduped') >>
      measure:
        alpha_token_ratio: |
          datajuicer_signals(<< text >>, 0, 0).letter_count
              / greatest(count_tokens(<< text >>, << tokenizer >>) - count_tokens('', << tokenizer >>), 1)

average_line_length_filter:
  like: _length_filter
  measure:
    avg_line_length: datajuicer_signals(<< text >>, 0, 0).mean_line_length

maximum_line_length_filter:
  like: _length_filter
  measure:
    max_line_length: datajuicer_signals(<< text >>, 0, 0).max_line_length

text_length_filter:
  like: _length_filter
  measure:
    text_len: length(<< text >>)

character_repetition_filter:
  like: _ratio_filter
  defaults: {rep_len: 10, min_ratio: 0.0, max_ratio: 0.5}
  measure:
    char_rep_ratio: datajuicer_signals(<< text >>, 0, << var('char_rep_len', rep_len) >>).char_repetition

word_repetition_filter:
  like: _word_filter
  defaults: {rep_len: 10, min_ratio: 0.0, max_ratio: 0.5}
  measure:
    word_rep_ratio: datajuicer_signals(<< words >>, << var('word_rep_len', rep_len) >>, 0).word_repetition

special_characters_filter:
  like: _ratio_filter
  defaults: {min_ratio: 0.0, max_ratio: 0.25}
  measure:
    special_char_ratio: datajuicer_signals(<< text >>, 0, 0).special_char_share

words_num_filter:
  like: _word_filter
  defaults: {min_num: 10.0}
  takes: {max_num: number}
  measure:
    num_words: datajuicer_signals(<< words >>, 0, 0).word_count
  where: << within(measured, min_num, max_num) >>

stopwords_filter:
  like: _list_filter
  defaults: {min_ratio: 0.3, max_ratio: 1.0}
  takes: {stopwords_dir: text}
  measure:
    stopwords_ratio: datajuicer_term_share(<< words >>, << fetched('stopwords', lang, stopwords_dir) >><< groups >>)

flagged_words_filter:
  like: _list_filter
  defaults: {min_ratio: 0.0, max_ratio: 0.045}
  takes: {flagged_words_dir: text}
  measure:
    flagged_words_ratio: >-
      datajuicer_term_share(<< words >>, << fetched('flagged_words', lang, flagged_words_dir) >><< groups >>)

language_id_score_filter:
  like: _filter
  defaults: {lang: [], min_score: 0.8}
  measure:
    lang: fasttext_label(lower(<< text >>), << fetched('language_model') >>).label
    lang_score: fasttext_label(lower(<< text >>), << fetched('language_model') >>).score
  where: <% if lang %><< lang_column >> in << var('languages', lang) >> and <% endif %><< within(measured, min_score) >>

perplexity_filter:
  like: _filter
  defaults: {lang: en, min_ppl: 0.0, max_ppl: 1500.0}
  measure:
    perplexity: |
      round(coalesce(
          kenlm_perplexity(sentence_pieces(<< text >>, << fetched('pieces', lang) >>), << fetched('kenlm', lang) >>), 0
      ), 1)
  where: << within(measured, min_ppl, max_ppl) >>

token_num_filter:
  like: _filter
  defaults: {hf_tokenizer: EleutherAI/pythia-6.9b-deduped, min_num: 10.0}
  takes: {max_num: number}
  let:
    tokenizer: << fetched('tokenizer', hf_tokenizer) >>
  measure:
    num_token: count_tokens(<< text >>, << tokenizer >>) - count_tokens('', << tokenizer >>)
  where: << within(measured, min_num, max_num) >>

text_action_filter:
  like: _filter
  defaults: {lang: en, min_action_num: 1}
  choices: {lang: [en, zh]}
  stands_alone: true
  measure:
    num_action: count_verbs(<< text >>, << fetched('spacy', lang) >>)
  where: << within(measured, min_action_num) >>

text_entity_dependency_filter:
  like: _filter
  defaults: {lang: en, min_dependency_num: 1, any_or_all: all}
  choices: {lang: [en, zh], any_or_all: [any, all]}
  stands_alone: true
  measure:
    num_dependency_edges: noun_dependencies(<< text >>, << fetched('spacy', lang) >>)
  let:
    extreme: <% if (any_or_all == 'all') != reversed_range %>list_min<% else %>list_max<% endif %>
  where: << within((extreme ~ '(' ~ measured ~ ')') | code, min_dependency_num, name=measured) >>

specified_field_filter:
  like: _filter
  defaults: {field_key: ""}
  takes: {target_value: list}
  where: >-
    <% if reversed_range %>not <% endif %>{{ all_among(<< json_field(field_key) | jinja >>,
    << setting(field_key ~ '_values', target_value) >>) }}
  variants:
    - when: not (field_key and target_value)
      nothing: it names no field or no values, and so keeps everything.

specified_numeric_field_filter:
  like: _filter
  defaults: {field_key: ""}
  takes: {min_value: number, max_value: number}
  where: << within(number_field(field_key), min_value, max_value, field_key) >>
  variants:
    - when: not field_key
      nothing: it names no field, and so keeps everything.

general_field_filter:
  like: _filter
  defaults: {filter_condition: ""}
  where: << comparisons(filter_condition) >>
  variants:
    - when: not filter_condition.strip()
      nothing: it has no condition, and so keeps everything.

suffix_filter:
  like: _filter
  defaults: {suffixes: []}
  where: >-
    coalesce(meta ->> '$.__dj__suffix__', lower(regexp_extract(file, '\.[^./]+$')))
    <% if reversed_range %>not <% endif %>in << var('suffixes', suffixes) >>
  variants:
    - when: not suffixes
      nothing: it names no suffix, and so keeps everything.
