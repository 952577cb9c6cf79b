models:
  - name: trusted_ngrams
    description: A model of the runs of three words in the trusted documents.
    columns:
      - name: vocabulary
        expectations:
          - expect_column_values_to_be_between: {min_value: 1}
