models:
  - name: semantic_duplicates
    description: The rows of duplicates for documents that say the same in other words.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
