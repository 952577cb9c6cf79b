description: Chooses, repeats, splits and shuffles the documents, by seeds/mix_weights.csv and seeds/mix_shares.csv.

vars:
  mix_by: source  # SQL for a document's group in seeds/mix_shares.csv, like language
  mix_unit: tokens  # what shares and the budget count: tokens or documents
  mix_budget: null  # the size of the training split, like 10B; null takes as much as there is
  mix_temperature: 1  # above 1, small groups gain on large ones
  max_epochs: 4  # how often a document may stand in the mix, to reach a share or the budget
  mix_priority: null  # SQL for a number, like word_count; a group's highest are taken first
  mix_weight: null  # SQL for how often the mix holds a document, like least(cluster_size, 4); 0 leaves it out
  mix_tolerance: 0.01  # how far an achieved share may be from the one asked
  keep_together: null  # SQL for a group and its order, like [repository, file]; a group's documents follow each other
  splits: {}  # the shares to hold out, like {validation: 0.01, test: 0.01}
  split_key: null  # SQL, like url; documents with one value share a split, as do chats that open alike

roles:
  mix_report: mix_report
  token_counts: token_counts
