"""Turn a model's Jinja into a parsed query, a fingerprint and a plan for running it."""
