models:
  - name: tokenizer
    description: The tokenizer, named or trained. It comes before the mix, so that weights count real tokens.
    columns:
      - name: vocab_size
        expectations:
          - expect_column_values_to_be_between: {min_value: 2}
      - name: end_token_id
        expectations:
          - expect_column_values_to_not_be_null
