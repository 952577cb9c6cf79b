models:
  - name: rewrite_chunks
    description: A row for each call that rewriting takes.
    columns:
      - name: chunk
        expectations:
          - expect_column_values_to_not_be_null
