models:
  - name: curated
    description: The documents as you want them, before they are checked for leaks and mixed.
    columns:
      - name: doc_id
        description: A row that is cut from a document needs one of its own, which `child_rows` gives it.
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
