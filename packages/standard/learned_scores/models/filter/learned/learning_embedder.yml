models:
  - name: learning_embedder
    description: The model that the var learning_embedder names.
    columns:
      - name: dimensions
        expectations:
          - expect_column_values_to_be_between: {min_value: 2}
