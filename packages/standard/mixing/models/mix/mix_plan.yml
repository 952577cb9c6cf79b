models:
  - name: mix_plan
    description: A row for each time that a document is in the mix, with its place in the shuffle. One has none if its weight is 0, or if its group's share of the budget is full.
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
  - name: weights_repeat_and_drop_and_held_out_documents_stand_once
    model: mix_plan
    given:
      - input: ref('mix_documents')
        rows:
          - {doc_id: a, mix_group: all, split: train, text_hash: a, size: 10, weight: 2}
          - {doc_id: b, mix_group: all, split: train, text_hash: b, size: 10, weight: 0}
          - {doc_id: c, mix_group: all, split: test, text_hash: c, size: 10, weight: 2}
      - input: ref('mix_targets')
        rows:
          - {phase: 1, mix_group: all, share: 1, epochs: 1}
    expect:
      rows:
        - {doc_id: a, epoch: 0}
        - {doc_id: a, epoch: 1}
        - {doc_id: c, epoch: 0}
