models:
  - name: takedown_entries
    description: The list of take-downs, each spelt as its copies are.
    columns:
      - name: takedown_key
        description: Null for an entry that is no address, though its kind says so.
        expectations:
          - expect_column_values_to_not_be_null
