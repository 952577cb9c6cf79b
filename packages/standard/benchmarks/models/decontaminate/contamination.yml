models:
  - name: contamination
    description: A row for each document that leaks a benchmark.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
      - name: item
        description: The item with which it shares the most n-grams, by its id, or else its file and record.
        expectations:
          - expect_column_values_to_not_be_null
      - name: matched_text
        description: The longest match, as the document has it, up to 2,000 characters.
      - name: items
        description: How many items it leaks. benchmark_matches lists them all.
