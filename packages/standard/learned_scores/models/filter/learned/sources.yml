sources:
  # Texts with a field `label`, to learn from.
  - name: labelled_texts
    tables:
      - name: quality_labels
        path: "{{ var('quality_labels') }}"
        enabled: "{{ true if var('quality_labels') and var('quality_labels') != 'seeds/verdicts.csv' else false }}"
      - name: topic_labels
        path: "{{ var('topics') if var('topics') is string else none }}"
        enabled: "{{ true if var('topics') and var('topics') is string else false }}"
