models:
  - name: quality_scores
    description: The score of each document. It is stored apart, so that a change to `scored` scores nothing again.
    columns:
      - name: quality_score
        expectations:
          - expect_column_values_to_not_be_null
