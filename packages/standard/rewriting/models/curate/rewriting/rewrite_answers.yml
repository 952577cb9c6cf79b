models:
  - name: rewrite_answers
    description: The language model's answer to each chunk. It is null if the model declined or was cut short.
    columns:
      - name: answer
        expectations:
          - expect_column_values_to_not_be_null: {mostly: 0.9, severity: warn}
