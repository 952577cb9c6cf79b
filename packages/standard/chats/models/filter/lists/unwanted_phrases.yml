models:
  - name: unwanted_phrases
    description: The phrases of seeds/unwanted_replies.csv, indexed for `term_share`.
    columns:
      - name: terms
        expectations:
          - expect_column_values_to_be_between: {min_value: 0}
