unit_tests:
  - name: measures_only_the_prose_of_a_page_and_all_of_a_source_file
    model: scored
    given:
      - input: ref('cleaned')
        format: sql
        # Five sentences of 12 words, and a code block of 4 with its fences.
        rows: |
          select kind, repeat('The river runs to the sea and the boats sail on it. ', 5) || e'\n\n```\nprint boats\n```' as text
          from (values ('web'), ('code')) as cases(kind)
    expect:
      rows:
        - {kind: web, language: en, word_count: 60}
        - {kind: code, language: en, word_count: 64}

  - name: applies_the_limits_for_a_documents_kind_and_language
    model: filtered
    overrides:
      vars: {min_words: 50, max_junk_score: 0.3, min_stop_words: 2, thresholds_by_kind: {code: {min_words: 10}}}
    given:
      - input: ref('scored')
        format: sql
        # Each row passes every rule that does not read one of the columns in `cases`.
        rows: |
          select
              *, 1 as language_score, 1 as alphabetic_word_share, 5 as mean_word_length,
              0 as symbol_word_share, 0 as bullet_line_share, 0 as adult_share,
              0 as repeated_line_share, 0 as repeated_line_char_share,
              0 as repeated_paragraph_share, 0 as repeated_paragraph_char_share,
              0 as top_2gram_char_share, 0 as top_3gram_char_share, 0 as top_4gram_char_share,
              0 as repeated_5gram_char_share, 0 as repeated_6gram_char_share, 0 as repeated_7gram_char_share,
              0 as repeated_8gram_char_share, 0 as repeated_9gram_char_share, 0 as repeated_10gram_char_share
          from (values
              ('just_long_enough', 'web', 'en', 50, 2, 0.0, null),
              ('short', 'web', 'en', 49, 2, 0.0, null),
              ('short_code', 'code', 'en', 10, 2, 0.0, null),
              ('no_stop_words', 'web', 'en', 50, 0, 0.0, null),
              ('german', 'web', 'de', 50, 0, 0.0, null),
              ('junk', 'web', 'en', 50, 2, 0.9, null),
              ('blocked', 'web', 'en', 50, 2, 0.0, 'spam.example')
          ) as cases(doc_id, kind, language, word_count, stop_word_count, junk_score, blocked_by)
    expect:
      rows:
        - {doc_id: just_long_enough}
        - {doc_id: short_code}
        - {doc_id: german}
