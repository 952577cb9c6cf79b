models:
  - name: mixed
    description: The training text, in shuffled order. A document repeats if its source's weight is above 1.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
      - name: position
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
      - name: text
        data_tests: [no_personal_data]
