models:
  - name: language_report
    description: A row for each language that was read, with what was kept of it and its share before and after the mix.
    columns:
      - name: language
        expectations:
          - expect_column_values_to_be_unique
      - name: kept
        description: The documents that came through the filters, dedup and decontamination.
      - name: mixed_share
        expectations:
          - expect_column_values_to_be_between: {min_value: 0, max_value: 1}
