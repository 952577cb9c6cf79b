seeds:
  - name: blocked_urls
    description: >
      Documents from these domains, or from below these URLs, are dropped. `kind` is empty or `address` for
      those, and `word`, `soft_word` or `substring` for parts of a URL: see `etl ops index_blocklist`.
    config:
      column_types: {entry: varchar, kind: varchar}
    columns:
      - name: entry
        expectations: [expect_column_values_to_not_be_null]
      - name: kind
        expectations:
          - expect_column_values_to_be_in_set: {value_set: [address, word, soft_word, substring]}
