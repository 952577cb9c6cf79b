models:
  - name: filtered
    description: The documents that pass every quality rule.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
