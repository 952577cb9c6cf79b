unit_tests:
  - name: drops_a_document_that_leaks
    model: decontaminated
    overrides:
      vars: {on_contamination: drop}
    given: &one_leak
      - input: ref('curated')
        rows: [{doc_id: clean}, {doc_id: leaking}]
      - input: ref('contamination')
        rows: [{doc_id: leaking, item: question-1}]
    expect:
      rows: [{doc_id: clean}]

  - name: keeps_and_flags_a_document_that_leaks
    model: decontaminated
    overrides:
      vars: {on_contamination: flag}
    given: *one_leak
    expect:
      rows:
        - {doc_id: clean, is_contaminated: false}
        - {doc_id: leaking, is_contaminated: true}
