models:
  - name: takedown_matches
    description: The documents that the list names. A match may stand twice.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
