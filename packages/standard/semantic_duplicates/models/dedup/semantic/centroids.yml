models:
  - name: centroids
    description: The centres of the clusters within which embeddings are compared.
    columns:
      - name: clusters
        description: With none, no document is in semantic_languages.
        expectations:
          - expect_column_values_to_be_between: {min_value: 1, severity: warn}
