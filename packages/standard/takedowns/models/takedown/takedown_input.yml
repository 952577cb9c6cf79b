models:
  - name: takedown_input
    description: Every document that is stored, whether or not it is kept.
