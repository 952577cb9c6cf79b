description: Blocked addresses and flagged words, from seeds/blocked_urls.csv and seeds/flagged_words.csv.

vars:
  blocklists: null  # public lists of domains to leave out, one on each line: a file, a folder or a URL, or a list of them
  max_toxicity: null  # words that are obscene or in seeds/flagged_words.csv, as a share, like 0.01
