models:
  - name: filter_bias
    description: How much more often each rule drops the documents that mention an identity than the others.
    columns:
      - name: ratio
        expectations:
          - expect_column_values_to_be_between:
              name: no_rule_drops_an_identity_more
              max_value: "{{ number_var('max_drop_ratio', 1) }}"
              where: "dropped >= {{ number_var('min_biased_drops', 0) }}"
              severity: "{{ 'error' if choice_var('on_biased_filter', ['warn', 'fail']) == 'fail' else 'warn' }}"
