models:
  - name: mix_documents
    description: What the mix knows of each document, with its `size` in the unit of the var `mix_unit`.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_be_unique
