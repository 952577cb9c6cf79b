models:
  - name: topic_choices
    description: A language model's topic for each document of the sample.
    columns:
      - name: topic
        expectations:
          - expect_column_values_to_not_be_null: {mostly: 0.5}
