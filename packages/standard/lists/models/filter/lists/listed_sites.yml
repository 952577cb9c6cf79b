models:
  - name: listed_sites
    description: The domains and URLs in the lists that the var `blocklists` names.
    columns:
      - name: listed_site
        expectations:
          - expect_column_values_to_not_be_null
