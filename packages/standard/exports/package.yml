description: The exported files, and what is new since a pinned build.

vars:
  export_formats: [jsonl]  # formats of `mixed`; also jsonl.gz, jsonl.zst, parquet, huggingface, trl, openai, sharegpt, alpaca
  shard_size: null  # the most in one file before compression, like 500MB; null follows the store's parts
  new_since: null  # the name of a pin; also exports `new_survivors`, the documents that are new since then

models:
  +enabled: "{{ var('new_since') is not none }}"
