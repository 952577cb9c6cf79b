description: Trains or fetches the tokenizer, for `tokenized` and for a mix that counts tokens.

vars:
  tokenizer: null  # a Hugging Face name or a tokenizer.json; null trains one on the corpus
  end_token: null  # closes each document; null takes the tokenizer's own
  vocab_size: 32768  # of a trained tokenizer, at most
  tokenizer_documents: 10000  # how many documents a tokenizer is trained on
  freeze_tokenizer: false  # true keeps the published tokenizer, whatever changes
  compare_vocab_sizes: []  # like [8192, 32768, 65536]; builds `vocabulary_sizes`
  chat_template: null  # chatml, tokenizer for its own, or a Jinja file; adds a loss mask
  sequence_length: null  # packs the token files into sequences of this many tokens
  packing: concatenate  # or best_fit, which cuts no document that fits a sequence

models:
  mix:
    +enabled: "{{ counts_tokens() }}"
  tokenize:
    sizes:
      +enabled: "{{ true if var('compare_vocab_sizes') else false }}"

roles:
  vocabulary_size: vocab_size
