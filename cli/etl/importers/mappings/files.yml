# Files that operators need. Each becomes a fitted model, and a var that says where the file is.
# `cached` is its place in Data-Juicer's cache. With `key_names_it`, a recipe that names the model sets the var.
# A folder that a recipe names is used only if it has files that match `lists`.
language_model:
  name: language_model
  about: The fastText model that tells a text's language.
  meaning: the file lid.176.bin, from https://fasttext.cc/docs/en/language-identification.html
  cached: models/lid.176.bin
  extra: fasttext
  query: "{{ fetched_model('fetch_fasttext', required_var(<< variable | jinja >>, << meaning | jinja >>)) }}"
  gate: {labels: present}

pieces:
  name: pieces_{key}
  about: The SentencePiece model whose pieces count as words.
  meaning: the file {key}.sp.model, or edugp/kenlm to download it from the Hugging Face hub
  cached: models/{key}.sp.model
  extra: kenlm
  query: |
    {{ fetched_model(
        'fetch_kenlm',
        required_var(<< variable | jinja >>, << meaning | jinja >>),
        pieces=<< ('wikipedia/' ~ key ~ '.sp.model') | jinja >>
    ) }}
  gate: {pieces: present}

kenlm:
  name: kenlm_{key}
  about: The KenLM model that perplexity is measured by.
  meaning: the file {key}.arpa.bin, or edugp/kenlm to download it from the Hugging Face hub
  cached: models/{key}.arpa.bin
  extra: kenlm
  query: |
    {{ fetched_model(
        'fetch_kenlm',
        required_var(<< variable | jinja >>, << meaning | jinja >>),
        file=<< ('wikipedia/' ~ key ~ '.arpa.bin') | jinja >>
    ) }}
  gate: {order: present}

stopwords: &word_list
  name: stopwords_{key}
  about: The words that a filter counts.
  meaning: Data-Juicer's stopwords.json, or another file in its form
  unset: The library's own list stands in, which gives other shares, until you set the var {} to {}.
  cached: assets/stopwords.json
  lists: "*stopwords*.json"
  query: |
    {% if not var(<< variable | jinja >>) %}
      {{ exceptions.warn(<< ("the library's own word list stands in, as the var `" ~ variable ~ "` is not set") | jinja >>) }}
    {% endif %}
    {{ fetched_model('fetch_word_list', var(<< variable | jinja >>), kind=<< kind | jinja >>, language=<< key | jinja >>) }}
  gate: {terms: present}

flagged_words:
  <<: *word_list
  name: flagged_words_{key}
  meaning: Data-Juicer's flagged_words.json, or another file in its form
  cached: assets/flagged_words.json
  lists: "*flagged_words*.json"

tokenizer:
  name: tokenizer
  about: The tokenizer that counts tokens.
  meaning: the tokenizer.json of {key}, or its name on the Hugging Face hub
  key_names_it: true
  query: "{{ fetched_model('fit_tokenizer', required_var(<< variable | jinja >>, << meaning | jinja >>)) }}"
  gate: {vocab_size: present}

spacy:
  name: grammar_{key}
  about: The spaCy pipeline that parses sentences.
  meaning: "{key}_core_web_md, once `python -m spacy download` has installed it, or the folder of a pipeline"
  extra: spacy
  query: "{{ fetched_model('fetch_spacy', required_var(<< variable | jinja >>, << meaning | jinja >>)) }}"
  gate: {language: present}

embedder: &network
  name: embedder
  about: The model that turns a text into a vector.
  meaning: the folder of {key} or a like model, or its name on the Hugging Face hub
  key_names_it: true
  extra: transformers
  query: "{{ fetched_model('fetch_embedder', required_var(<< variable | jinja >>, << meaning | jinja >>)) }}"
  gate: {dimensions: present}

causal:
  <<: *network
  name: causal_model
  about: The language model whose loss is measured.
  query: &transformer |
    {{ fetched_model(
        'fetch_transformer', required_var(<< variable | jinja >>, << meaning | jinja >>), task=<< kind | jinja >>
    ) }}
  gate: {name: present}

classifier:
  <<: *network
  name: classifier
  about: The model that labels a text.
  query: *transformer
  gate: {labels: present}

sentencepiece:
  name: shingle_pieces
  about: The SentencePiece model whose pieces make the shingles.
  meaning: the file of a SentencePiece model
  extra: kenlm
  query: |
    {{ fetched_model('fetch_kenlm', required_var(<< variable | jinja >>, << meaning | jinja >>), pieces='sp.model') }}
  gate: {pieces: present}
