models:
  - name: reference_documents
    description: What is already held, for the corpus to be compared with.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
