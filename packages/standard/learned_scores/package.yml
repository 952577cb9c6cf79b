description: >-
  Gives each document a quality_score and a topic, by a published classifier or by a small model that learns
  from a language model's grades, from your labels or from the documents that you trust.

vars:
  quality_model: null  # a published classifier on the hub or on disk, like HuggingFaceFW/fineweb-edu-classifier
  quality_label: null  # which label of quality_model means good; null tells it by its name
  quality_rubric: null  # how a language model is to grade a sample from 0 to 5, in your own words
  quality_labels: null  # a file of texts, each with a `label` that is a number, or true or false; or seeds/verdicts.csv
  trusted: null  # SQL for the documents to learn good text from, like "source = 'books'"
  trusted_examples: 10000  # how many trusted documents to learn from, and as many others
  topics: null  # how many topics to find, like 12; or a list that a language model picks from; or a file of labelled texts
  judged_examples: 500  # how many documents a language model grades, or gives a topic
  learning_embedder: null  # an embedding model on whose vectors to learn; null learns from words
  min_agreement: 0.3  # how well a learned model must fit held-out labels, from 0 (chance) to 1, or the build stops
  min_quality_score: null  # the lowest quality_score to keep, on the scale of the grades or the labels, or else from 0 to 1
  quality_tiers: {}  # the lowest quality_score of each quality_tier, like {high: 3, medium: 2}; by default, thirds
  quality_pareto: null  # keeps documents by GPT-3's Pareto rule on quality_score, with this shape, like 9
  max_perplexity: null  # the highest perplexity to keep, under an n-gram model of the trusted documents
