description: Tells each document's language, and balances the languages of a mix.

vars:
  languages: null  # the ISO 639 codes to keep, like [en, de]; null keeps all
  language_model: null  # a fastText model, as a file or on the hub, to use in place of CLD2
  min_language_score: null  # how sure the detector must be of the language, from 0 to 1
  thresholds_by_language: {}  # a language's own limits and stop words, like {fi: {max_mean_word_length: 14}}
  balance_languages: false  # true lets a small language run out without limiting the mix, and lifts it in the tokenizer too

models:
  mix:
    +enabled: "{{ true if var('balance_languages') else false }}"
