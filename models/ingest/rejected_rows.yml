models:
  - name: rejected_rows
    description: A row for each input record that is not in documents.
    columns:
      - name: line
        description: In a file that has no lines, like Parquet or WARC, the record's number.
        expectations:
          - expect_column_values_to_be_between: {min_value: 1}
      - name: reason
        expectations:
          - expect_column_values_to_not_be_null
