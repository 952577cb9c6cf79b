description: Trains or fetches the tokenizer, for `tokenized` and for a mix that counts tokens.

vars:
  tokenizer: null  # a Hugging Face name or a tokenizer.json; null trains one on the corpus
  end_token: null  # the token that closes each document; null takes the tokenizer's own
  vocab_size: 32768  # the largest vocabulary of a trained tokenizer
  tokenizer_documents: 10000  # how many documents a tokenizer is trained on
  freeze_tokenizer: false  # true keeps the published tokenizer, whatever changes
  compare_vocab_sizes: []  # vocabulary sizes to compare, like [8192, 32768, 65536]; builds `vocabulary_sizes`
  chat_template: null  # chatml, a Jinja file, or tokenizer for the tokenizer's own; adds a loss mask
  sequence_length: null  # packs the token files into sequences of this many tokens
  packing: concatenate  # how sequences are filled: concatenate, or best_fit, which cuts no document that fits one

models:
  mix:
    +enabled: "{{ counts_tokens() }}"
  tokenize:
    sizes:
      +enabled: "{{ true if var('compare_vocab_sizes') else false }}"

roles:
  vocabulary_size: vocab_size
