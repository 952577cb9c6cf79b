models:
  - name: takedown_quotes
    description: The documents that hold a taken-down text whole, in their own text or in another field.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
