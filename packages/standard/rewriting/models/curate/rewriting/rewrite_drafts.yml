models:
  - name: rewrite_drafts
    description: Each answer as a document, with the other columns of the one that it was made of.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
