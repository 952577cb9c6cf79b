models:
  - name: tokenized
    config: {only_through: mixed}
