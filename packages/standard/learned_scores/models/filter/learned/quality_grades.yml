models:
  - name: quality_grades
    description: A language model's grade for each document of the sample, with its reason.
    columns:
      - name: grade
        description: Null if the model declined, was cut short, or gave no number from 0 to 5.
        expectations:
          - expect_column_values_to_not_be_null: {mostly: 0.5}
