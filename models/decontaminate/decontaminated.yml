models:
  - name: decontaminated
    description: The curated documents that leak no benchmark.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
