models:
  - name: passage_cuts
    description: What is cut from each document, as in substr(text, start, length) on filtered.
    columns:
      - name: length
        expectations:
          - expect_column_values_to_be_between: {min_value: 1}
      - name: documents
        description: How many hold it.
      - name: kept_doc_id
        description: The document that keeps it, if one does.
