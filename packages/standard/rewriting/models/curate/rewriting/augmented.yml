models:
  - name: augmented
    description: The curated documents and their rewrites. `rewrite` is the style, or `original`.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
