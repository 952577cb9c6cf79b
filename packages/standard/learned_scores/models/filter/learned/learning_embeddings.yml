models:
  - name: learning_embeddings
    description: The embedding of each document's start. It is stored, so that new labels embed nothing again.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
