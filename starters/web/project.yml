name: corpus

# The models, macros and tests behind those in models/. `etl ls --output path` shows where they are.
packages: [standard]

# Refuse a model that has no expectation or data test.
require_gates: true

# The settings that most projects change. `etl vars` lists them all, and any of those can be added here.
vars:
  # --- Web: a crawl to tokens, as for FineWeb. `corpus` takes WARC files, and seeds/blocked_urls.csv the
  # sites to leave out. Gopher's limits, further down, are the published ones. These are C4's and FineWeb's own.
  min_line_words: 3  # a shorter line of prose is cut, as is one about JavaScript, cookies or a policy
  cut_unended_lines: false  # true also cuts lines that do not end like a sentence, as C4 does
  min_sentences: 5  # how many sentences must be left after the cuts
  drop_lorem_ipsum: true  # drops pages with filler text
  drop_curly_brackets: true  # drops pages with a { outside code and formulas, which is mostly a broken template
  min_ended_line_share: 0.12  # the share of lines that end like a sentence
  short_line_characters: 30  # a line of at most this many is short
  max_short_line_share: 0.67  # the share of lines that are short
  max_copied_line_char_share: 0.01  # the share of characters in lines that copy an earlier one, after the cuts
  max_newline_ratio: 0.3  # newlines for each word; more mean a list

  # --- Input
  corpus: tests/sample/corpus  # a file, a folder, a glob or a URL, or a list of them
  benchmarks: null  # test sets to keep out of the corpus: a file, a folder, a glob or a URL, or a list of them

  # --- Personal data
  pii_kinds: [email, ip, secret]  # the kinds of personal data to find; personal adds phone, card, iban, ssn and rrn

  # --- Filtering. These hold for web text, and null turns a rule off. models/filter/filtered.sql has every rule.
  languages: [en]  # the ISO 639 codes to keep; these rules need spaces between words
  min_language_score: 0.65  # how sure the detector must be of the language, from 0 to 1
  min_words: 50  # counted before the cuts, without punctuation
  min_alphabetic_word_share: 0.8  # the share of words with a letter, where punctuation counts as words
  max_repeated_line_share: 0.3  # the share of lines that copy an earlier one
  max_symbol_word_share: 0.1  # how many # there may be for each word, and likewise ellipses
  max_repeated_line_char_share: 0.2  # the share of characters in lines that copy an earlier one
  max_repeated_paragraph_share: 0.3  # the share of paragraphs that copy an earlier one
  max_repeated_paragraph_char_share: 0.2  # the share of characters in paragraphs that copy an earlier one
  max_ellipsis_line_share: 0.3  # the share of lines that end in an ellipsis
  max_top_2gram_char_share: 0.2  # the share of characters in the most common run of 2 words
  max_top_3gram_char_share: 0.18  # the share of characters in the most common run of 3 words
  max_top_4gram_char_share: 0.16  # the share of characters in the most common run of 4 words
  max_repeated_5gram_char_share: 0.15  # the share of characters in runs of 5 words that came up before
  max_repeated_6gram_char_share: 0.14  # the share of characters in runs of 6 words that came up before
  max_repeated_7gram_char_share: 0.13  # the share of characters in runs of 7 words that came up before
  max_repeated_8gram_char_share: 0.12  # the share of characters in runs of 8 words that came up before
  max_repeated_9gram_char_share: 0.11  # the share of characters in runs of 9 words that came up before
  max_repeated_10gram_char_share: 0.1  # the share of characters in runs of 10 words that came up before

  # --- Duplicates and leaks
  near_threshold: 0.75  # the Jaccard similarity from which two texts are copies; null for exact copies only
  minhash_permutations: 112  # the length of a MinHash signature; a longer one misses fewer pairs, and takes more room
  minhash_bands: 14  # how many LSH bands a signature is cut into; null chooses the number for near_threshold

  # --- Mixing
  splits: {}  # the shares to hold out, like {validation: 0.01, test: 0.01}

  # --- Tokens
  tokenizer: null  # a Hugging Face name or a tokenizer.json; null trains one on the corpus
  vocab_size: 32768  # the largest vocabulary of a trained tokenizer
  sequence_length: null  # packs the token files into sequences of this many tokens

  # --- Exports
  export_formats: [jsonl]  # formats of `mixed`; also jsonl.gz, jsonl.zst, parquet, huggingface, trl, openai, sharegpt, alpaca
