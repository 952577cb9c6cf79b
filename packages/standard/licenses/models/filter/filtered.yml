models:
  - name: filtered
    expectations:
      - unexpected_rows_expectation:
          name: every_license_is_allowed
          enabled: "{{ var('allowed_licenses') is not none and var('on_disallowed_license') == 'fail' }}"
          unexpected_rows_query: >-
            select license, count(*) as documents from {batch}
            where {{ disallowed_license(var('allowed_licenses') or []) }} is not null
            group by license order by documents desc, license
