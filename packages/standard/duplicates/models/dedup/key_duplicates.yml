models:
  - name: key_duplicates
    description: The rows of duplicates for documents with the same duplicate_key.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
