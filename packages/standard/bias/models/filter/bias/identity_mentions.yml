models:
  - name: identity_mentions
    description: How often each document mentions each identity.
    columns:
      - name: mentions
        expectations:
          - expect_column_values_to_be_between: {min_value: 1}
