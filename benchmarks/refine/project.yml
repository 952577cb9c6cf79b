name: refine
require_gates: true

vars:
  corpus: ../../tests/sample/corpus
