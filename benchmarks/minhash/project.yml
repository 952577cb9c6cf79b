name: minhash
require_gates: true

vars:
  corpus: ../../tests/sample/corpus
