models:
  - name: quality_classifier
    description: Tells the trusted documents from the rest. Its row has the held-out precision, recall, F1 and AUC.
    columns:
      - name: auc
        expectations:
          - expect_column_values_to_be_between: {min_value: 0.7, severity: warn}
