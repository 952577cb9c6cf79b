description: Has a language model rephrase documents, or write questions on them, and adds the results to the corpus.

vars:
  rewrites: {}  # for each style, SQL for the documents to rewrite, like {wiki: "quality_tier = 'low'", qa: true}
  rewrite_styles: {}  # further styles, each with its instruction, like {story: Retell it as a short story.}
  rewrite_chunk_size: 2000  # the most characters that one call rewrites

models:
  +enabled: "{{ true if var('rewrites') else false }}"
