models:
  - name: tokenized
    description: A sequence of token ids for each row of mixed, in the same order.
    expectations:
      - unexpected_rows_expectation:
          name: every_chat_has_something_to_learn
          enabled: "{{ true if var('chat_template') else false }}"
          unexpected_rows_query: select doc_id, id from {batch} where not list_contains(loss_mask, true)
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
      - name: position
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
