type: duckdb
threads: 2
memory_limit: 1GB

# In `etl test`, Great Expectations itself judges every expectation.
test_with_great_expectations: true

vars:
  # corpus: ci/corpus  # shards of your corpus, which `etl sample ci` cuts
  measure_bias: true
