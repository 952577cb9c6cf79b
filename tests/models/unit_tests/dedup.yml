unit_tests:
  - name: drops_the_copies_and_counts_them_on_the_document_that_stays
    model: deduped
    given:
      - input: ref('filtered')
        rows: [{doc_id: original}, {doc_id: copy}, {doc_id: unique}]
      - input: ref('duplicates')
        rows: [{doc_id: copy, kept_doc_id: original}]
      - input: ref('cluster_sizes')
        rows: [{doc_id: original, cluster_size: 2}]
    expect:
      rows:
        - {doc_id: original, cluster_size: 2}
        - {doc_id: unique, cluster_size: 1}
