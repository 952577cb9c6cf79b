models:
  - name: new_survivors
    description: The documents that are kept, and of which the pin `new_since` had no copy.
    data_tests: [no_benchmark_leak]
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_be_unique
      - name: text
        data_tests: [no_personal_data]
