models:
  - name: taken_down
    description: A row for each document that seeds/takedowns.csv names, and for each of its copies.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
      - name: is_copy
        description: False if the entry names the document itself.
