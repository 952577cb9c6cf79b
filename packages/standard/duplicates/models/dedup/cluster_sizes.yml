models:
  - name: cluster_sizes
    description: A row for each document that stays in the place of others, with their number and itself.
    columns:
      - name: cluster_size
        expectations:
          - expect_column_values_to_be_between: {min_value: 2}
