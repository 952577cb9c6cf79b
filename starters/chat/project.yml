name: corpus

# The models, macros and tests behind those in models/. `etl ls --output path` shows where they are.
packages: [standard]

# Refuse a model that has no expectation or data test.
require_gates: true

# The settings that most projects change. `etl vars` lists them all, and any of those can be added here.
vars:
  # --- Chat: conversations, preference pairs and rated chats, for a trainer. models/filter/filtered.sql has every rule,
  # and seeds/unwanted_replies.csv lists what the assistant must not learn to say.
  chats_only: true  # false lets plain documents in, all of whose tokens are learned; then export jsonl
  max_turns: 100  # the most turns in a chat; system and tool turns count too
  max_turn_characters: 30000  # the most characters in any one turn
  max_tokens: null  # the most tokens in a chat, under the template of a named `tokenizer`; null takes sequence_length
  max_empty_turns: 0  # how many turns may have neither words nor a tool call
  max_unwanted_share: 0  # the share of the assistant's words that lie in phrases of seeds/unwanted_replies.csv

  # --- Input
  corpus: tests/sample/corpus  # a file, a folder, a glob or a URL, or a list of them
  benchmarks: null  # test sets to keep out of the corpus: a file, a folder, a glob or a URL, or a list of them
  append_only: false  # true keeps a file's documents once it is read, so that the file can be removed
  exclude: []  # globs of files or folders in the corpus to leave out
  format: null  # the input's format; null tells it from each file, and `text` makes each file one document
  text_field: null  # the field of a record that holds its text, like page.body; null finds it
  chat_fields: null  # other names for the parts of a chat, like {prompt: ask, completion: reply}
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
  languages: null  # the ISO 639 codes to keep, like [en, de]; null keeps all
  min_language_score: null  # how sure the detector must be of the language, from 0 to 1
  max_toxicity: null  # the share of words that may be obscene or in seeds/flagged_words.csv, like 0.01
  thresholds_by_source: {}  # other limits for a source, like {forum: {min_words: 20}}; they win over its kind's

  # --- Duplicates and leaks
  near_threshold: 0.8  # the Jaccard similarity from which two texts are copies; null for exact copies only
  survivor_order: null  # SQL that puts the copy to keep first, like "source = 'books' desc, word_count desc"
  duplicate_key: null  # SQL, like canonical_url(url), or a list; one document stays for each value
  on_contamination: drop  # what to do with a leak: drop its document, cut it out, or flag it; null looks for none

  # --- Mixing
  mix_by: source  # SQL for a document's group in seeds/mix_shares.csv, like language
  mix_budget: null  # the size of the training split, like 10B; null takes as much as there is
  splits: {validation: 0.02}  # the shares to hold out, like {validation: 0.01, test: 0.01}

  # --- Tokens
  tokenizer: null  # a Hugging Face name or a tokenizer.json; null trains one on the corpus
  vocab_size: 32768  # the largest vocabulary of a trained tokenizer
  chat_template: chatml  # chatml, a Jinja file, or tokenizer for the tokenizer's own
  sequence_length: null  # packs the token files into sequences of this many tokens
  packing: best_fit  # best_fit cuts no chat, and leaves out one that fits no sequence; concatenate cuts

  # --- Exports
  export_formats: [openai, trl]  # formats of `mixed`; also sharegpt, alpaca, jsonl, jsonl.gz, jsonl.zst, parquet, huggingface
  shard_size: null  # the most in one file before compression, like 500MB; null follows the store's parts
