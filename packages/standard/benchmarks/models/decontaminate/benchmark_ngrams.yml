models:
  - name: benchmark_ngrams
    description: An index of the word n-grams in the benchmarks.
    columns:
      - name: ngrams
        expectations:
          - expect_column_values_to_be_between: {min_value: 0}
      - name: items_too_short
        description: Items with too few words to be told from chance. They are not looked for.
        expectations:
          - expect_column_values_to_be_between: {max_value: 0, severity: warn}
