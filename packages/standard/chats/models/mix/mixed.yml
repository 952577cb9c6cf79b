models:
  - name: mixed
    data_tests:
      - turns_follow_text: {config: {severity: warn}}
