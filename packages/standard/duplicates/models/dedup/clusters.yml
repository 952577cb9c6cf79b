models:
  - name: clusters
    description: Each text that near_pairs links to a smaller one, with the smallest of its cluster as root.
    expectations:
      - expect_column_pair_values_a_to_be_greater_than_b: {column_A: member, column_B: root}
    columns:
      - name: member
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
