name: fineweb
require_gates: true

vars:
  corpus: ../../tests/sample/corpus
