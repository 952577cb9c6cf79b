description: Finds documents that say the same in other words.

vars:
  semantic_model: null  # an embedding model on the hub or in a folder, like Xenova/all-MiniLM-L6-v2
  semantic_languages: [en]  # the languages that semantic_model knows; null for all
  semantic_threshold: null  # the cosine similarity from which two texts say the same; null is 0.95, or 0.98 for a static model

models:
  +enabled: "{{ true if var('semantic_model') else false }}"
