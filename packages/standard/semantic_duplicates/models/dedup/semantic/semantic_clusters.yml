models:
  - name: semantic_clusters
    description: Each text that semantic_pairs links to a smaller one, with the smallest of its cluster as root.
    columns:
      - name: member
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
