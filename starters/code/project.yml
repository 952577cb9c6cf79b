name: corpus

# The models, macros and tests behind those in models/. `etl ls --output path` shows where they are.
packages: [standard]

# Refuse a model that has no expectation or data test.
require_gates: true

# The settings that most projects change. `etl vars` lists them all, and any of those can be added here.
vars:
  # --- Code: source files to tokens. `corpus` takes folders or archives of repositories, and
  # seeds/code_languages.csv says which files are wanted. The limits on lines are those of Codex and The Stack.
  code_path: file  # SQL for a file's path; for records, like "meta ->> 'path'"
  code_repository: null  # SQL for a file's repository; null takes a field like repo_name, or the path's first folder
  keep_together: null  # [repository, file] lays out each repository's files in a row, each under its path
  remove_license_headers: true  # removes only headers with an SPDX tag, which fills the column `license` first
  max_line_length: 1000  # a longer line means minified code or data
  max_mean_line_length: 100  # the mean length of a file's lines, in characters
  min_alphanumeric_share: 0.25  # the share of characters that are letters or digits
  max_encoded_length: 1000  # the longest run of Base64 or hex digits
  # A file goes if its first 500 characters match this; null keeps generated files.
  generated_pattern: (?i)auto-?generated|automatically generated|@generated|generated (by|from|with) .*(do not|don't) (edit|modify)|do not edit

  # --- Input
  corpus: tests/sample/corpus  # a file, a folder, a glob or a URL, or a list of them
  benchmarks: null  # test sets to keep out of the corpus: a file, a folder, a glob or a URL, or a list of them
  append_only: false  # true keeps a file's documents once it is read, so that the file can be removed
  exclude: [node_modules, vendor, _vendor, third_party, __pycache__]  # globs of files or folders to leave out
  format: text  # makes each file one document; null for records, like JSONL or Parquet
  text_field: null  # the field of a record that holds its text, like page.body; null finds it
  url_field: null  # the field that holds a record's address, like metadata.url; null takes `url`
  seed: 1  # decides the shuffle, the samples, and which copy of a text stays

  # --- Personal data
  pii_action: mask  # what to do with personal data: mask, pseudonym, count, or drop the document; null looks for none
  pii_kinds: personal  # personal is [email, phone, ip, card, iban, ssn, rrn, secret], or list some; all adds private_ip and example_email

  # --- Licences
  license_field: null  # the field with a record's licence, like metadata.license, or a list; null takes `license`
  license: null  # the licence of a record that states none; null makes it `unknown`
  allowed_licenses: null  # the licences to keep, like [MIT, CC0-1.0, BSD-*], in any case; * matches anything; null allows all

  # --- Filtering. These hold for web text, and null turns a rule off. models/filter/filtered.sql has every rule.
  max_toxicity: null  # the share of words that may be obscene or in seeds/flagged_words.csv, like 0.01
  thresholds_by_source: {}  # other limits for a source, like {forum: {min_words: 20}}; they win over its kind's

  # --- Duplicates and leaks
  near_threshold: 0.7  # the Jaccard similarity from which two texts are copies; null for exact copies only
  survivor_order: null  # SQL that puts the copy to keep first, like "source = 'books' desc, word_count desc"
  duplicate_key: null  # SQL, like canonical_url(url), or a list; one document stays for each value
  on_contamination: drop  # what to do with a leak: drop its document, cut it out, or flag it; null looks for none

  # --- Mixing
  mix_by: code_language  # SQL for a document's group
  mix_budget: null  # the size of the training split, like 10B; null takes as much as there is
  splits: {}  # the shares to hold out, like {validation: 0.01, test: 0.01}

  # --- Tokens
  tokenizer: null  # a Hugging Face name or a tokenizer.json; null trains one on the corpus
  vocab_size: 32768  # the largest vocabulary of a trained tokenizer
  sequence_length: null  # packs the token files into sequences of this many tokens

  # --- Exports
  export_formats: [jsonl]  # formats of `mixed`; also jsonl.gz, jsonl.zst, parquet, huggingface, trl, openai, sharegpt, alpaca
  shard_size: null  # the most in one file before compression, like 500MB; null follows the store's parts
