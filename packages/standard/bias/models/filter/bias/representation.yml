models:
  - name: representation
    description: How many documents mention each identity, and their share, before the filters and after.
    columns:
      - name: share
        expectations:
          - expect_column_values_to_be_between: {min_value: 0, max_value: 1}
