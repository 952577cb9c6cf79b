models:
  - name: name_tagger
    description: The model that name_model names. It must know people, as PER.
    columns:
      - name: labels
        expectations:
          - expect_column_values_to_match_regex: {regex: '(?i)per(,|$)'}
