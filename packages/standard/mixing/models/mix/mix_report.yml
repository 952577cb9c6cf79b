models:
  - name: mix_report
    description: The share of the training split that each group was to get in each phase, and what it got.
    columns:
      - name: achieved_share
        expectations:
          - expect_column_values_to_be_between: {min_value: 0, max_value: 1}
