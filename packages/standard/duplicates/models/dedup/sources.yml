sources:
  # The corpus loses its copies of what the tables of this group hold.
  - name: reference
    tables:
      - name: reference
        path: "{{ var('reference') }}"
        enabled: "{{ true if var('reference') else false }}"
