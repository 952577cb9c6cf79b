sources:
  # Every table of this group goes into `documents`.
  - name: raw
    tables:
      - name: corpus
        path: "{{ var('corpus') }}"
        text_field: "{{ var('text_field') }}"
        max_rejected_share: "{{ var('max_rejected_share') }}"

  # Every table of this group is kept out of the corpus.
  - name: held_out
    tables:
      - name: benchmarks
        # The sample has a benchmark of its own, which would mean nothing to another corpus.
        path: >-
          {{ var('benchmarks') or
             ('tests/sample/benchmarks' if var('corpus') == 'tests/sample/corpus' else none) }}
        text_field: "*"
        allow_empty: true
        allow_empty_files: false
