models:
  - name: deduped
    description: The filtered documents, with one of each cluster of copies, and none that is taken down.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
      - name: cluster_size
        description: How many documents this one stands for, itself among them.
