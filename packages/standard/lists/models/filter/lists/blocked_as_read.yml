models:
  - name: blocked_as_read
    description: The documents whose URL is blocked, though its masking hides that, as with an IP address.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
