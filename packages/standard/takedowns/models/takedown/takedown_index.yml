models:
  - name: takedown_index
    description: The remembered signatures, arranged for finding their texts within others.
    expectations:
      - expect_table_row_count_to_equal: {value: 1}
