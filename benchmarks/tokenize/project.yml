name: tokenize
require_gates: true

vars:
  corpus: ../../tests/sample/corpus
  tokenizer: openai-community/gpt2
