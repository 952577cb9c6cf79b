seeds:
  - name: code_languages
    description: >
      The files to keep, by their extension in lower case, or by their whole name if they have none. The limits on
      the length of lines spare those for which `is_prose` is true.
    config:
      column_types: {extension: varchar, code_language: varchar, is_prose: boolean}
    columns:
      - name: extension
        expectations:
          - expect_column_values_to_be_unique
          - expect_column_values_to_match_regex: {regex: "^[^.A-Z]+$"}
      - name: code_language
        expectations: [expect_column_values_to_not_be_null]
