models:
  - name: rewrites_scored
    description: The rewrites with the signals of the project's own `scored`.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
