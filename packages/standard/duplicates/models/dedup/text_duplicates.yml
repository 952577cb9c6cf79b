models:
  - name: text_duplicates
    description: The rows of duplicates for exact and near copies.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
