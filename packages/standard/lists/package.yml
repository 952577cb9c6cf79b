description: Blocked addresses and flagged words, from seeds/blocked_urls.csv and seeds/flagged_words.csv.

vars:
  blocklists: null  # public lists of domains to leave out, one on each line: a file, a folder or a URL, or a list of them
  max_toxicity: null  # the share of words that may be obscene or in seeds/flagged_words.csv, like 0.01
