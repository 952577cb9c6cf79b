models:
  - name: mix_plan
    description: A row for each time that a document is in the mix, with its place in the shuffle.
    expectations:
      - expect_compound_columns_to_be_unique: {column_list: [doc_id, epoch]}
    columns:
      - name: position
        description: From 0.
        expectations:
          - expect_column_values_to_be_unique
      - name: epoch
        description: 0 for a document's first use, 1 for its second.
        expectations:
          - expect_column_values_to_be_between: {min_value: 0}

unit_tests:
  - name: weights_repeat_and_drop_and_others_are_kept_once
    model: mix_plan
    given:
      - input: ref('token_counts')
        rows:
          - {doc_id: a, source: books, text_hash: a, token_count: 10}
          - {doc_id: b, source: spam, text_hash: b, token_count: 10}
          - {doc_id: c, source: news, text_hash: c, token_count: 10}
      - input: ref('mix_weights')
        rows:
          - {source: books, weight: 2}
          - {source: spam, weight: 0}
    expect:
      rows:
        - {doc_id: a, epoch: 0}
        - {doc_id: a, epoch: 1}
        - {doc_id: c, epoch: 0}
