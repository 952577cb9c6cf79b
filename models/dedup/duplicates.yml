models:
  - name: duplicates
    description: A row for each removed copy, with the document that stays in its place.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
      - name: kept_doc_id
        expectations:
          - expect_column_values_to_not_be_null
      - name: kind
        expectations:
          - expect_column_values_to_be_in_set: {value_set: [exact, near]}
      - name: similarity
        description: To the kept document. It can be below near_threshold if others link the two.
        expectations:
          - expect_column_values_to_be_between: {min_value: 0, max_value: 1}
