sources:
  - name: raw
    tables:
      - name: corpus
        path: "{{ var('corpus') }}"

models:
  - name: documents
    columns:
      - name: doc_id
        expectations: [expect_column_values_to_be_unique]
  - name: kept
    columns:
      - name: doc_id
        expectations: [expect_column_values_to_be_unique, expect_column_values_to_not_be_null]
  - name: tokenizer
    columns:
      - name: end_token_id
        expectations: [expect_column_values_to_not_be_null]
