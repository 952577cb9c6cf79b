description: A classifier and an n-gram model that learn good text from the documents you trust.

vars:
  trusted: null  # SQL for the documents to learn good text from, like "source = 'books'"
  trusted_examples: 10000  # how many trusted documents to learn from, and as many others
  min_quality_score: null  # from 0 to 1: how much like the trusted documents one must look
  quality_pareto: null  # keeps by GPT-3's rule, with this shape, like 9
  max_perplexity: null  # under an n-gram model of the trusted documents
