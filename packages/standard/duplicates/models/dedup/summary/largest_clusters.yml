models:
  - name: largest_clusters
    description: The hundred largest clusters, each with the opening of the document that stays.
    columns:
      - name: kept_doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
