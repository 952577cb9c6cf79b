models:
  - name: quality_thirds
    description: The lowest scores of the tiers `high` and `medium`, which each hold a third of the documents.
    columns:
      - name: high
        expectations:
          - expect_column_values_to_not_be_null
