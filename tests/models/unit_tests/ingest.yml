unit_tests:
  - name: a_sources_name_decides_the_kind_unless_one_is_declared
    model: documents
    given:
      - input: source('raw', 'corpus')
        rows:
          - {doc_id: a, source: news, kind: web, text: One}
          - {doc_id: b, source: books-1900, kind: web, text: Two}
          - {doc_id: c, source: books-1900, kind: code, text: Three}
    expect:
      rows:
        - {doc_id: a, kind: web, text: One}
        - {doc_id: b, kind: book, text: Two}
        - {doc_id: c, kind: code, text: Three}

  - name: lists_the_records_that_the_source_rejected
    model: rejected_rows
    given:
      - input: source('raw', 'corpus').rejected
        rows:
          - {file: a.jsonl, line: 2, reason: not JSON, raw: "{oops"}
    expect:
      rows:
        - {file: a.jsonl, line: 2, reason: not JSON, raw: "{oops"}
