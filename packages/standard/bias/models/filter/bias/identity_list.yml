models:
  - name: identity_list
    description: The terms of seeds/identity_terms.csv, ready to look up.
    columns:
      - name: terms
        expectations:
          - expect_column_values_to_be_between: {min_value: 1}
