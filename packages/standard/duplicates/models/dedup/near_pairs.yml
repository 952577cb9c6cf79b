models:
  - name: near_pairs
    description: Pairs of texts, by text_hash, whose Jaccard similarity is near_threshold or more.
    expectations:
      - expect_compound_columns_to_be_unique: {column_list: [one, other]}
    columns:
      - name: similarity
        expectations:
          - expect_column_values_to_be_between: {min_value: "{{ var('near_threshold') }}", max_value: 1}
