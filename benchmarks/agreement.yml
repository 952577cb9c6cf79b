# A recipe for each case, mostly of one step: the defaults, and limits that part real text. `texts` picks those
# that it is for, and `files` must be in --models. A case below 99% needs its operator in docs/reference/importing.md.
- step: {alphanumeric_filter: }
- step: {alphanumeric_filter: {min_ratio: 0.76, max_ratio: 0.8}}
- step: {average_line_length_filter: {min_len: 60, max_len: 200}}
- step: {maximum_line_length_filter: {max_len: 600}}
- step: {text_length_filter: {min_len: 1000, max_len: 5000, reversed_range: true}}
- step: {character_repetition_filter: }
- step: {character_repetition_filter: {rep_len: 5, max_ratio: 0.1}}
- step: {word_repetition_filter: }
- step: {word_repetition_filter: {rep_len: 3, max_ratio: 0.1, min_closed_interval: false}}
- step: {special_characters_filter: }
- step: {words_num_filter: {min_num: 200, max_num: 900}}
- step: {specified_field_filter: {field_key: meta.tags, target_value: [short, even]}}
- step: {specified_numeric_field_filter: {field_key: meta.lines, min_value: 5, max_value: 40}}
- step: {general_field_filter: {filter_condition: "5 < meta.lines <= 40 and meta.first != 'T' or meta.lines == 1"}}
- step: {suffix_filter: {suffixes: [.jsonl]}}
- step: {clean_email_mapper: }
- step: {clean_email_mapper: {pattern: 'r"(\w+)@\w+"', repl: '<\1>'}}
- step: {clean_links_mapper: }
- step: {clean_ip_mapper: {repl: <IP>}}
- step: {clean_html_mapper: }
  texts: html
- step: {extract_tables_from_html_mapper: }
  texts: html
  column: html_tables
- step: {latex_figure_context_extractor_mapper: }
  texts: tex
  column: caption
- step: {latex_figure_context_extractor_mapper: {citation_commands: [\ref]}}
  texts: tex
  column: citing_paragraphs
- step: {agent_dialog_normalize_mapper: }
  texts: messages
- step: {tool_success_tagger_mapper: }
  texts: messages
  column: tool_success_count
- step: {agent_dialog_normalize_mapper: , agent_tool_type_mapper: }
  texts: messages
  column: dominant_tool_types
- step: {agent_dialog_normalize_mapper: , tool_success_tagger_mapper: , agent_bad_case_signal_mapper: }
  texts: messages
  column: agent_bad_case_tier
- step: {clean_copyright_mapper: }
- step: {fix_unicode_mapper: }
- step: {fix_unicode_mapper: {normalization: NFKC}}
- step: {punctuation_normalization_mapper: }
- step: {whitespace_normalization_mapper: }
- step: {chinese_convert_mapper: }
- step: {expand_macro_mapper: }
  texts: tex
- step: {remove_bibliography_mapper: }
  texts: tex
- step: {remove_comments_mapper: }
  texts: tex
- step: {remove_comments_mapper: {inline: false}}
  texts: tex
- step: {remove_header_mapper: }
  texts: tex
- step: {remove_long_words_mapper: {min_len: 2, max_len: 12}}
- step: {remove_words_with_incorrect_substrings_mapper: }
- step: {remove_non_chinese_character_mapper: }
- step: {remove_repeat_sentences_mapper: }
- step: {remove_repeat_sentences_mapper: {lowercase: true, ignore_special_character: false}}
- step: {remove_specific_chars_mapper: }
- step: {remove_table_text_mapper: }
- step: {replace_content_mapper: {pattern: ['\d+(?=%)', '\(.*?\)'], repl: [N, ""]}}
- step: {text_chunk_mapper: }
- step: {text_chunk_mapper: {max_len: 1000, split_pattern: '\. ', overlap_len: 50}}
- step: {text_chunk_mapper: {max_len: 700, split_pattern: null, overlap_len: 100}}
- step: {pii_redaction_mapper: }
- step: {document_deduplicator: }
- step: {document_deduplicator: {lowercase: true, ignore_non_character: true}}
- step: {document_minhash_deduplicator: }
- step: {document_minhash_deduplicator: {tokenization: character, window_size: 20, num_bands: 8, num_rows_per_band: 16, num_permutations: 128}}
- step: {document_simhash_deduplicator: {ignore_pattern: '\p{P}'}}
- step: {document_simhash_deduplicator: {tokenization: punctuation, window_size: 2}}
- step: {document_line_deduplicator: }
- step: {topk_specified_field_selector: {field_key: meta.bytes, top_ratio: 0.3}}
- step: {frequency_specified_field_selector: {field_key: meta.first, topk: 3}}
- step: {range_specified_field_selector: {field_key: meta.bytes, lower_percentile: 0.2, upper_percentile: 0.7}}
- step: {tags_specified_field_selector: {field_key: meta.first, target_tags: [A, T]}}
- step: {random_selector: {select_ratio: 0.5}}
- step: {stopwords_filter: }
  files: [assets/stopwords.json]
- step: {flagged_words_filter: {lang: all, max_ratio: 0.001, use_words_aug: true}}
  files: [assets/flagged_words.json]
- step: {language_id_score_filter: {lang: [en, de], min_score: 0.9}}
  files: [models/lid.176.bin]
- step: {words_num_filter: {tokenization: true, min_num: 300, max_num: 1200}}
  files: [models/en.sp.model]
- step: {word_repetition_filter: {tokenization: true, rep_len: 5, max_ratio: 0.1}}
  files: [models/en.sp.model]
- step: {stopwords_filter: {tokenization: true, min_ratio: 0.1}}
  files: [models/en.sp.model, assets/stopwords.json]
- step: {remove_words_with_incorrect_substrings_mapper: {tokenization: true}}
  files: [models/en.sp.model]
- step: {perplexity_filter: }
  files: [models/en.sp.model, models/en.arpa.bin]
- step:
    clean_email_mapper:
    clean_links_mapper:
    fix_unicode_mapper:
    punctuation_normalization_mapper:
    whitespace_normalization_mapper:
    alphanumeric_filter: {min_ratio: 0.65, max_ratio: 0.9}
    average_line_length_filter: {max_len: 3000}
    character_repetition_filter: {max_ratio: 0.3}
    flagged_words_filter: {tokenization: true, max_ratio: 0.0017}
    language_id_score_filter: {min_score: 0.6}
    maximum_line_length_filter: {max_len: 4000}
    perplexity_filter: {max_ppl: 6000}
    special_characters_filter: {max_ratio: 0.4}
    words_num_filter: {tokenization: true, min_num: 20, max_num: 10000}
    word_repetition_filter: {tokenization: true, max_ratio: 0.231}
    document_simhash_deduplicator: {ignore_pattern: '\p{P}'}
  files: [models/lid.176.bin, models/en.sp.model, models/en.arpa.bin, assets/flagged_words.json]
