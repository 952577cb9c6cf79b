seeds:
  - name: unwanted_replies
    description: >
      Phrases in which another model speaks of itself. A chat goes if its assistant says one, in any case. What the
      user says does not count.
    config:
      column_types: {term: varchar}
    columns:
      - name: term
        expectations: [expect_column_values_to_not_be_null]
