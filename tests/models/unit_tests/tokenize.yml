unit_tests:
  # The trained tokenizer's first 256 ids are the bytes. The end token's id depends on the corpus, so
  # test_unit_tests.py fills it in for END_TOKEN.
  - name: encodes_each_text_and_closes_it_with_the_end_token
    model: tokenized
    given:
      - input: ref('mixed')
        rows:
          - {doc_id: a, position: 0, split: train, text: a}
          - {doc_id: b, position: 1, split: test, text: "7"}
          - {doc_id: c, position: 2, split: train, text: a, label: false, messages: [{role: user, content: a}]}
    expect:
      rows:
        - {doc_id: a, position: 0, split: train, tokens: [97, END_TOKEN]}
        - {doc_id: b, position: 1, split: test, tokens: [55, END_TOKEN]}
        - {doc_id: c, position: 2, split: train, tokens: []}
