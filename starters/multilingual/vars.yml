# --- Multilingual: text in many languages to tokens. `mix_temperature`, further down, lifts the small languages,
# in the mix and in the tokenizer. `etl show language_report --limit -1` says what became of each.

min_language_score: 0.7  # from 0 to 1; mixed and unknown languages score less
mix_by: language  # SQL for a document's group
mix_temperature: 3  # 1 keeps the languages' sizes, and more evens them out
max_epochs: 4  # how often a document may stand in the mix; the other languages make up for one that runs out
mix_tolerance: 0.02  # how far a share may be from the one asked; one long document can be all of a rare language
vocab_size: 131072  # of a trained tokenizer, at most; each script needs its part
tokenizer_documents: 50000
