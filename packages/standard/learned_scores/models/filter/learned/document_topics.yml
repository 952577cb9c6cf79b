models:
  - name: document_topics
    description: The topic of each document.
    columns:
      - name: topic
        expectations:
          - expect_column_values_to_not_be_null
