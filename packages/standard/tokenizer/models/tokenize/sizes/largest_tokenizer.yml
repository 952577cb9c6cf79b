models:
  - name: largest_tokenizer
    description: Trained only to compare sizes. Its `vocab_size` is lower than asked if the texts have no more to merge.
    columns:
      - name: vocab_size
        expectations:
          - expect_column_values_to_be_between: {min_value: 257}
