models:
  - name: mixed
    data_tests: [no_benchmark_leak]
