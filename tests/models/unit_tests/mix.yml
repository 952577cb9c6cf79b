unit_tests:
  - name: holds_a_document_once_for_each_of_its_rows_in_the_plan
    model: mixed
    given:
      - input: ref('decontaminated')
        rows:
          - {doc_id: a, text: Twice}
          - {doc_id: b, text: Never}
          - {doc_id: c, text: Held out}
      - input: ref('mix_plan')
        rows:
          - {doc_id: a, position: 0, split: train, epoch: 0}
          - {doc_id: a, position: 1, split: train, epoch: 1}
          - {doc_id: c, position: 2, split: test, epoch: 0}
    expect:
      rows:
        - {text: Twice, position: 0, split: train, epoch: 0}
        - {text: Twice, position: 1, split: train, epoch: 1}
        - {text: Held out, position: 2, split: test, epoch: 0}
