models:
  - name: benchmark_embeddings
    description: The embeddings of the benchmarks' items, by the var `contamination_model`.
    columns:
      - name: embeddings
        expectations:
          - expect_column_values_to_be_between: {min_value: 1, severity: warn}
