sources:
  - name: lists
    tables:
      - name: blocklists
        path: "{{ var('blocklists') }}"
        format: list
        enabled: "{{ true if var('blocklists') else false }}"
