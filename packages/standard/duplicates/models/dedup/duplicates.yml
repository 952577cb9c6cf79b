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
          - expect_column_values_to_be_in_set: {value_set: [key, exact, near, semantic]}
      - name: similarity
        description: To the document that was kept at that stage. It is below the threshold if only others link the two.
        expectations:
          - expect_column_values_to_be_between: {min_value: -1, max_value: 1}
