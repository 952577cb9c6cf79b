models:
  - name: bias_documents
    description: The documents on which bias is measured.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
