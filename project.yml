name: corpus

# Refuse a model that has no expectation or data test.
require_gates: true

vars:
  # --- Input
  corpus: tests/sample/corpus  # a file, a folder, a glob or a URL, or a list of them
  base_url: null  # if set, `corpus` is a file of paths below this, like Common Crawl's wet.paths.gz
  benchmarks: null  # test sets to keep out of the corpus, named in the same way
  append_only: false  # true keeps a file's documents once it is read, so that the file can be removed
  exclude: []  # globs of files or folders in it to leave out
  format: null  # null tells it from each file; `text` makes each file one document
  text_field: null  # the field of a record that holds its text, like page.body; null finds it
  license_field: null  # the field that holds its licence, like metadata.license, or a list; null takes `license`
  license: null  # of a record that states none; null makes it `unknown`
  max_rejected_share: 0.01  # of a file's records; one bad record is always allowed
  on_damaged_file: fail  # set_aside makes such a file one rejected row, and goes on
  source_kinds:  # which values of `source` are not web text; * matches anything
    book: [book, books, books-*]
    code: [code, code-*]
    chat: [chat, chat-*]
  seed: 1  # decides the shuffle, the samples, and which copy of a text stays

  # --- Personal data
  pii_action: mask  # or pseudonym, count, or drop the document; null looks for none
  pii_kinds: all  # or some of [email, phone, ip, card, iban, ssn, rrn, secret]
  email_mask: <EMAIL>  # what a masked address becomes; null leaves addresses as they are
  pii_in_meta: true  # false leaves a record's other fields as they are, and exports what they hold
  name_model: null  # masks people's names with a model on the hub or in a folder, like dslim/bert-base-NER

  # --- Licences
  allowed_licenses: null  # like [MIT, CC0-1.0, BSD-*], in any case; * matches anything; null allows all
  on_disallowed_license: drop  # or fail, which stops the build at `filtered`

  # --- Filtering. These hold for web text, and null turns a rule off.
  languages: null  # the ISO 639 codes to keep, like [en, de]; null keeps all
  language_model: null  # a fastText model, as a file or on the hub, to use in place of CLD2
  min_language_score: null  # from 0 to 1
  min_words: 50  # in any script: about 2 Han, 3 kana or 5 Thai characters make a word
  max_words: 100000  # longer pages are mostly dumps and logs
  min_mean_word_length: 3  # English only
  max_mean_word_length: 10  # English only
  min_stop_words: 2  # English only: the, be, to, of, and, that, have, with
  min_alphabetic_word_share: 0.7  # words with a letter; Gopher's 0.8 drops financial news
  max_symbol_word_share: 0.1  # words with # or an ellipsis
  max_bullet_line_share: 0.9  # lines that start with a bullet
  max_ellipsis_line_share: 0.3  # lines that end in an ellipsis
  max_repeated_line_share: 0.5  # lines that copy an earlier one; Gopher's 0.3 drops forum threads
  max_repeated_line_char_share: 0.25  # characters in those lines
  max_repeated_paragraph_share: 0.5  # paragraphs that copy an earlier one
  max_repeated_paragraph_char_share: 0.25  # characters in those paragraphs
  max_top_2gram_char_share: 0.2  # characters in the most common run of 2 words
  max_top_3gram_char_share: 0.18  # the same, for 3 words
  max_top_4gram_char_share: 0.16  # the same, for 4 words
  # The next six are twice Gopher's, which drop much good technical writing.
  max_repeated_5gram_char_share: 0.3  # characters in runs of 5 words that came up before
  max_repeated_6gram_char_share: 0.28  # the same, for 6 words
  max_repeated_7gram_char_share: 0.26  # the same, for 7 words
  max_repeated_8gram_char_share: 0.24  # the same, for 8 words
  max_repeated_9gram_char_share: 0.22  # the same, for 9 words
  max_repeated_10gram_char_share: 0.2  # the same, for 10 words
  max_toxicity: null  # words that are obscene or in seeds/flagged_words.csv, as a share, like 0.01
  max_pii_count: null  # pieces of personal data in one document; many mean a directory or a leak

  thresholds_by_kind:  # a name may hold *, to set several at once
    book:
      min_words: 50
      max_words: null
      max_ellipsis_line_share: null
      max_repeated_*_share: 0.6  # plays repeat their speakers, and verse its refrains
    code:
      min_words: 10
      min_language_score: null
      min_alphabetic_word_share: 0.25
      "*_mean_word_length": null
      min_stop_words: null
      max_symbol_word_share: null
      max_bullet_line_share: null
      max_top_*_share: 0.6
      max_repeated_*_share: 0.8
    chat:
      min_words: 2
      min_alphabetic_word_share: 0.25
      "*_mean_word_length": null
      min_stop_words: null
      max_symbol_word_share: null
      max_ellipsis_line_share: null
      max_top_*_share: null
      max_repeated_*_share: 0.6
  thresholds_by_source: {}  # wins over the kind, like {forum: {min_words: 20}}
  min_source_kept_share: 0.1  # a source of which the filters keep less draws a warning

  # --- Learned scores
  trusted: null  # SQL for the documents to learn good text from, like "source = 'books'"
  trusted_examples: 10000  # how many of them, and as many others
  min_quality_score: null  # from 0 to 1: how much like them a document must look
  quality_pareto: null  # keeps by GPT-3's rule, with this shape, like 9
  max_perplexity: null  # under an n-gram model of them

  # --- Bias
  measure_bias: false  # true builds `representation` and `filter_bias`, from seeds/identity_terms.csv
  bias_languages: [en]  # those of the terms; null for all
  max_drop_ratio: 2  # how much more often a rule may drop the documents that mention an identity
  min_biased_drops: 20  # fewer drops say too little
  on_biased_filter: warn  # fail stops the build before the mix
  max_identity_weight: 1  # above 1, the mix repeats documents of the identities that lost more

  # --- Deduplication
  survivor_order: null  # SQL that puts the copy to keep first, like "source = 'books' desc, word_count desc"
  reference: null  # files that are already held, like an earlier export, or pin:NAME/deduped; their copies leave the corpus
  duplicate_key: null  # SQL, like canonical_url(url), or a list; one document stays for each value
  near_threshold: 0.8  # the Jaccard similarity from which two texts are copies; null for exact copies only
  shingle_words: 5  # texts are compared by their runs of this many words
  shingle_characters: null  # if set, by their runs of this many letters and digits instead
  minhash_permutations: 128  # more miss fewer pairs, and take more room
  minhash_bands: null  # null chooses them for near_threshold
  semantic_model: null  # an ONNX model on the hub or in a folder, like Xenova/all-MiniLM-L6-v2
  semantic_languages: [en]  # those that the model knows; null for all
  semantic_threshold: 0.95  # the cosine similarity from which two texts say the same
  # Cuts each line, paragraph, sentences or span that this many documents hold, like {line: 20, span: 2}.
  repeated_passages: {}
  keep_one_passage: true  # false cuts it from the first document too
  passage_min_words: 3  # a shorter one, like the heading Conclusion, is never cut
  passage_sentences: 3  # how many make `sentences`
  span_words: 50  # how many make a `span`, at least

  # --- Take-downs. The list is seeds/takedowns.csv.
  takedown_threshold: 0.7  # the estimated Jaccard similarity from which a text goes with one that is listed

  # --- Decontamination
  benchmark_fields: "*"  # the fields of a benchmark's records to look for, like [question, answer]
  contamination_words: 13  # a run of this many words in common with a benchmark is a leak
  max_ngram_documents: 10  # a run that more documents hold is a stock phrase
  on_contamination: drop  # or cut, which takes out the matching text, or flag

  # --- Mixing. The shares are in seeds/mix_shares.csv.
  mix_by: source  # SQL for a document's group, like language
  mix_unit: tokens  # or documents
  mix_budget: null  # the size of the training split, like 10B; null takes as much as there is
  mix_temperature: 1  # above 1, small groups gain on large ones
  max_epochs: 4  # how often a document may stand in the mix, to reach a share or the budget
  mix_priority: null  # SQL for a number, like word_count; a group's highest are taken first
  mix_tolerance: 0.01  # how far an achieved share may be from the one asked
  splits: {}  # the shares to hold out, like {validation: 0.01, test: 0.01}
  split_key: null  # SQL, like url; documents with one value share a split

  # --- Tokenizing
  tokenizer: null  # a Hugging Face name or a tokenizer.json; null trains one on the corpus
  end_token: null  # closes each document; null takes the tokenizer's own
  vocab_size: 32768  # of a trained tokenizer, at most
  tokenizer_documents: 10000  # how many documents it is trained on
  freeze_tokenizer: false  # true keeps the published one, whatever changes
  compare_vocab_sizes: []  # like [8192, 32768, 65536]; builds `vocabulary_sizes`
  chat_template: null  # chatml, tokenizer for its own, or a Jinja file; adds a loss mask
  sequence_length: null  # packs the token files into sequences of this many tokens
  packing: concatenate  # or best_fit, which cuts no document that fits a sequence

  # --- Exports
  export_formats: [jsonl]  # of `mixed`; also jsonl.gz, jsonl.zst, parquet, huggingface, openai, sharegpt, alpaca
  shard_size: null  # the most in one file before compression, like 500MB; null follows the store's parts
  new_since: null  # the name of a pin; also exports `new_survivors`, the documents that are new since then

  # --- Evaluating
  held_out: null  # trusted text that `etl evaluate` and `etl tune` score on: files, a model or a query

models:
  +materialized: view
  filter:
    bias:
      +enabled: "{{ true if var('measure_bias') or var('on_biased_filter') != 'warn' or var('max_identity_weight') != 1 else false }}"
  takedown:
    +enabled: "{{ seed_has_rows('takedowns') }}"
  decontaminate:
    new:
      +enabled: "{{ var('new_since') is not none }}"
  tokenize:
    sizes:
      +enabled: "{{ true if var('compare_vocab_sizes') else false }}"
  dedup:
    semantic:
      +enabled: "{{ true if var('semantic_model') else false }}"
