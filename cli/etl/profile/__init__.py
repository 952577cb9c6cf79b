"""Show the distributions of a model's columns and the limits that they suggest, for `etl profile`."""
