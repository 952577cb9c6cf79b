name: passes

vars:
  corpus: ../../tests/sample/corpus
  # One text in ten ends in this.
  ending: ""

models:
  materialized: external
