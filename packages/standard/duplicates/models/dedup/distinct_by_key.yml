models:
  - name: distinct_by_key
    description: The documents that duplicate_key leaves, with their hashes.
