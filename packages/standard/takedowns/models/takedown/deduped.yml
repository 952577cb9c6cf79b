models:
  - name: deduped
    data_tests: [nothing_is_taken_down]
