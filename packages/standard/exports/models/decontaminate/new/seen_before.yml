sources:
  - name: earlier
    tables:
      - name: signatures
        path: "pin:{{ var('new_since') }}/signatures"
        enabled: "{{ var('new_since') is not none }}"

models:
  - name: seen_before
    description: The documents whose text the pin `new_since` had, and the survivors that stand for them.
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
