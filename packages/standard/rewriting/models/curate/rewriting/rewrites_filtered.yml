models:
  - name: rewrites_filtered
    description: The rewrites that pass the rules of the project's own `filtered`.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
