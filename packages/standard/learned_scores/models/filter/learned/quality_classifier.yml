models:
  - name: quality_classifier
    description: Gives quality_score. If it was learned here, its row says how well it agrees with held-out labels.
    expectations:
      - expect_column_values_to_be_between:
          column: agreement
          min_value: "{{ var('min_agreement') }}"
          enabled: "{{ _quality_source() in ['quality_rubric', 'quality_labels'] }}"
      - expect_column_values_to_be_between:
          column: auc
          min_value: 0.7
          severity: warn
          enabled: "{{ _quality_source() == 'trusted' }}"
      - expect_column_values_to_not_be_null:
          column: name
          enabled: "{{ _quality_source() == 'quality_model' }}"
