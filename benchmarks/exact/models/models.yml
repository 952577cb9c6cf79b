sources:
  - name: raw
    tables:
      - name: corpus
        path: "{{ var('corpus') }}"
        # The job is little more than a copy, and the peer compresses nothing either.
        compression: "{{ var('compression') }}"

models:
  - name: documents
    columns:
      - name: doc_id
        expectations: [expect_column_values_to_be_unique]
  - name: kept
    columns:
      - name: doc_id
        expectations: [expect_column_values_to_be_unique, expect_column_values_to_not_be_null]
  - name: duplicates
    columns:
      - name: doc_id
        expectations: [expect_column_values_to_be_unique]
