models:
  - name: benchmark_matches
    description: A row for each document and each benchmark item that it shares an n-gram with, or holds in edited form.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
      - name: share
        description: How much of the item the document holds, or of one of its fields if that is more.
        expectations:
          - expect_column_values_to_be_between: {min_value: 0, max_value: 1}
      - name: spans
        description: Where the matches are, as in substr(text, start, length) on curated.
