models:
  - name: flagged_terms
    description: The library's obscene words and slurs, with the changes in seeds/flagged_words.csv.
    columns:
      - name: terms
        expectations:
          - expect_column_values_to_be_between: {min_value: 1}
