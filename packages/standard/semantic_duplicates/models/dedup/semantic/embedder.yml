models:
  - name: embedder
    description: The model that semantic_model names.
    columns:
      - name: dimensions
        expectations:
          - expect_column_values_to_be_between: {min_value: 2}
