models:
  - name: vocabulary
    description: Each token's id, its spelling in the tokenizer's file, and the text that it decodes to.
    columns:
      - name: id
        expectations:
          - expect_column_values_to_be_unique
