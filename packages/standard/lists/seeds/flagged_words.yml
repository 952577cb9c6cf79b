seeds:
  - name: flagged_words
    description: >
      Words and phrases that count towards `toxicity`, besides the library's. Without a language, one counts
      in all. A row in which `allowed` is true takes a word out of the library's lists.
    config:
      column_types: {term: varchar, language: varchar, allowed: boolean}
    columns:
      - name: term
        expectations: [expect_column_values_to_not_be_null]
