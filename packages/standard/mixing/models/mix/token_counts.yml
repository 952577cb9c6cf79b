models:
  - name: token_counts
    description: The length of each document in tokens, with its end token. It is null if nothing needs tokens.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
      - name: token_count
        expectations:
          - expect_column_values_to_not_be_null: {enabled: "{{ counts_tokens() }}"}
          - expect_column_values_to_be_between: {min_value: 1}
