models:
  - name: distinct_embeddings
    description: The embedding of each text that the earlier stages leave.
