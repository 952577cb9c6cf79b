seeds:
  - name: mix_weights
    description: >
      How often the mix holds each source's tokens: 2 repeats it, 0.5 takes half, and 0 leaves it
      out. A source without a row is kept once.
    config:
      column_types: {source: varchar, weight: double}
    columns:
      - name: source
        expectations: [expect_column_values_to_not_be_null, expect_column_values_to_be_unique]
      - name: weight
        expectations:
          - expect_column_values_to_be_between: {min_value: 0, max_value: 100}
