models:
  - name: semantic_pairs
    description: Pairs of texts, by text_hash, whose embeddings are semantic_threshold alike or more.
    expectations:
      - expect_compound_columns_to_be_unique: {column_list: [one, other]}
