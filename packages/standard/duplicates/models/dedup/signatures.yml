models:
  - name: signatures
    description: For each document of dedup_input, the hashes that dedup compares.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
      - name: text_hash
        description: Equal for exact copies.
        expectations:
          - expect_column_values_to_not_be_null
      - name: record_hash
        description: Chooses among exact copies, whatever file they are in.
