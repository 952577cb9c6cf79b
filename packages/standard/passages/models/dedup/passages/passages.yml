models:
  - name: passages
    description: The hash and the place of each passage of each document.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
