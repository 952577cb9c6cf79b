models:
  - name: source_overlap
    description: How many documents of each source went as copies of another's, or of its own.
    columns:
      - name: share
        description: Of the source's filtered documents.
        expectations:
          - expect_column_values_to_be_between: {min_value: 0, max_value: 1}
