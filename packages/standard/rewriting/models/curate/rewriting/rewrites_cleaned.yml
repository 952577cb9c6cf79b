models:
  - name: rewrites_cleaned
    description: The rewrites after the project's own `cleaned`, which masks personal data.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
