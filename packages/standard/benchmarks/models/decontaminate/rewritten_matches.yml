models:
  - name: rewritten_matches
    description: A row for each document and each benchmark item that it holds in other words.
    columns:
      - name: share
        description: The cosine similarity of the item and the closest sentences.
        expectations:
          - expect_column_values_to_be_between: {min_value: 0, max_value: 1}
