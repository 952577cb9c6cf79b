name: standard
description: The machinery behind the ten models of a new project. Each folder here is one feature.

vars:
  llm_options: {}  # settings added to each request that the package sends to a language model, like {max_tokens: 1000}
