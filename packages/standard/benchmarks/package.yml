description: Finds documents that leak a test set, for `decontaminated`.

vars:
  benchmarks: null  # test sets to keep out of the corpus: a file, a folder, a glob or a URL, or a list of them
  benchmark_fields: "*"  # the fields of a benchmark's records to look for, like [question, answer]
  contamination_words: 13  # a run of this many words in common with a benchmark is a leak
  max_ngram_documents: 10  # a run that more documents hold is a stock phrase
  on_contamination: drop  # or cut, which takes out the matching text, or flag; null looks for no leak
