description: Blocked addresses and flagged words, from seeds/blocked_urls.csv and seeds/flagged_words.csv.

vars:
  max_toxicity: null  # words that are obscene or in seeds/flagged_words.csv, as a share, like 0.01
