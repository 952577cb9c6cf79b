models:
  - name: contamination
    description: A row for each document that shares an n-gram with a benchmark.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
      - name: item
        description: The first benchmark item that it matches, by its id, or else its file and record.
        expectations:
          - expect_column_values_to_not_be_null
