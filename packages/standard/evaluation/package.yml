description: What `etl evaluate` and `etl tune` judge by.

vars:
  held_out: null  # trusted text that `etl evaluate` and `etl tune` score on: files, a model or a query
