models:
  - name: blocklist
    description: The entries of seeds/blocked_urls.csv, ready to look up.
    columns:
      - name: entries
        expectations:
          - expect_column_values_to_not_be_null
