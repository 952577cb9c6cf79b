sources:
  - name: raw
    tables:
      - name: corpus
        path: "{{ var('corpus') }}"
