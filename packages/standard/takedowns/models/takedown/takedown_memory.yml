models:
  - name: takedown_memory
    description: The signature of each text that an entry ever matched. It outlasts a purge, and holds no text.
    columns:
      - name: signature
        expectations:
          - expect_column_values_to_not_be_null
