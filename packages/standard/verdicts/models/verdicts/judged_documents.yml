models:
  - name: judged_documents
    description: Each document whose source text has a verdict in seeds/verdicts.csv.
    columns:
      - name: doc_id
        expectations: [expect_column_values_to_be_unique]
      - name: verdict
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_in_set: {value_set: [keep, drop]}
