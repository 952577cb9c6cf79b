models:
  - name: topic_classifier
    description: Gives the topic. Its row names the clusters, or says how well it agrees with held-out labels.
    expectations:
      - expect_column_values_to_be_between:
          column: agreement
          min_value: "{{ var('min_agreement') }}"
          enabled: "{{ _topic_source() != 'clusters' }}"
      - expect_column_values_to_not_be_null:
          column: topics
          enabled: "{{ _topic_source() == 'clusters' }}"
