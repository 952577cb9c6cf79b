seeds:
  - name: identity_terms
    description: >
      Words and phrases that mention a group of people, with the group as `label`. `swap_terms` puts
      `replacement` in their place. The list is English and far from complete: edit it for your corpus.
    config:
      column_types: {term: varchar, label: varchar, replacement: varchar}
    columns:
      - name: term
        expectations: [expect_column_values_to_not_be_null, expect_column_values_to_be_unique]
