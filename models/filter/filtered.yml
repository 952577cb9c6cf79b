models:
  - name: filtered
    description: The documents that pass every quality rule.
    expectations:
      - unexpected_rows_expectation:
          name: every_license_is_allowed
          enabled: "{{ var('allowed_licenses') is not none and var('on_disallowed_license') == 'fail' }}"
          unexpected_rows_query: >-
            select license, count(*) as documents from {batch}
            where {{ disallowed_license(var('allowed_licenses') or []) }} is not null
            group by license order by documents desc, license
    columns:
      - name: doc_id
        expectations:
          - expect_column_values_to_not_be_null
          - expect_column_values_to_be_unique
