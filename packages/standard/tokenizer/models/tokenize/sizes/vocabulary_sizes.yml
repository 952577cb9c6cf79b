models:
  - name: vocabulary_sizes
    description: How many bytes of held-out text a token holds, by language, at each size in `compare_vocab_sizes`.
    columns:
      - name: bytes_per_token
        expectations:
          - expect_column_values_to_be_between: {min_value: 1}
