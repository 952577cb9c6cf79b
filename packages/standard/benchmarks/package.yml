description: Finds documents that leak a test set, for `decontaminated`.

vars:
  benchmarks: null  # test sets to keep out of the corpus: a file, a folder, a glob or a URL, or a list of them
  benchmark_fields: "*"  # the fields of a benchmark's records to look for, like [question, answer]
  contamination_words: 13  # a run of this many words in common with a benchmark is a leak
  contamination_overlap: 0.75  # a text with this share of an item's rare words in one place is a leak too; null finds only runs
  contamination_model: null  # an ONNX embedding model that also finds rewritten items, like Xenova/all-MiniLM-L6-v2
  contamination_similarity: 0.82  # the cosine similarity from which sentences are an item in other words
  max_ngram_documents: 10  # a run of words that more documents hold is a stock phrase, and no leak
  on_contamination: drop  # what to do with a leak: drop its document, cut it out, or flag it; null looks for none

roles:
  contamination: contamination
