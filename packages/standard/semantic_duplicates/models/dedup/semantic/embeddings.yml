models:
  - name: embeddings
    description: What each document means, as a unit vector.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
