models:
  - name: document_sites
    description: Each entry that a block list could have for a document's URL. A new list is joined with these.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
