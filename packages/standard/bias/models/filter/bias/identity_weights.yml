models:
  - name: identity_weights
    description: How often the mix should hold a document, to make up for what the filters took of its identities.
    columns:
      - name: weight
        expectations:
          - expect_column_values_to_be_between: {min_value: 1}
