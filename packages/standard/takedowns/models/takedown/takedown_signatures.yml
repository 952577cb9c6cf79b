models:
  - name: takedown_signatures
    description: A MinHash signature for every stored document.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
