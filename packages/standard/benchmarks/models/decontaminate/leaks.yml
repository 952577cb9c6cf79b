models:
  - name: leaks
    description: The matches that are more than a stock phrase.
