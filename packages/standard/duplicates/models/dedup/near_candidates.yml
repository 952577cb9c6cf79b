models:
  - name: near_candidates
    description: Pairs of texts, by text_hash, that share a band of their signatures.
    expectations:
      - expect_column_pair_values_a_to_be_greater_than_b: {column_A: other, column_B: one}
