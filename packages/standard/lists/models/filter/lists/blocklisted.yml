models:
  - name: blocklisted
    description: The documents from a site that one of the `blocklists` has, each with that entry.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_be_unique
