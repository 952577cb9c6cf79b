seeds:
  - name: takedowns
    description: >
      What must leave the corpus, with its copies. `kind` is `id` (a record's own, or a doc_id), `url`,
      `domain` (with its subdomains) or `hash` (the text's MD5 or SHA-256). Add any columns for your records.
    config:
      column_types: {kind: varchar, entry: varchar}
    columns:
      - name: kind
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_in_set: {value_set: [id, url, domain, hash]}
      - name: entry
        expectations: [expect_column_values_to_not_be_null]
