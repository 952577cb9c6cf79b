models:
  - name: judged_sample
    description: The documents that a language model grades, or gives a topic.
    columns:
      - name: excerpt
        expectations:
          - expect_column_values_to_not_be_null
