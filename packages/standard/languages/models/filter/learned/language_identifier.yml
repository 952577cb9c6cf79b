models:
  - name: language_identifier
    description: The fastText model that language_model names.
    columns:
      - name: labels
        expectations:
          - expect_column_values_to_be_between: {min_value: 2}
