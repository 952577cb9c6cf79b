models:
  - name: deduped
    data_tests: [is_deduplicated]

  - name: mixed
    config: {only_through: deduped}
