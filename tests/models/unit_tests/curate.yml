unit_tests:
  - name: passes_every_document_on_unchanged
    model: curated
    given:
      - input: ref('deduped')
        rows: &documents
          - {doc_id: a, kind: web, text: " Some text. ", word_count: 2, cluster_size: 3}
          - {doc_id: b, kind: code, text: "", word_count: 0, cluster_size: 1}
    expect:
      rows: *documents
