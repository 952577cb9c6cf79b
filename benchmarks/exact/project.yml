name: exact
require_gates: true

vars:
  corpus: ../../tests/sample/corpus
  compression: none
