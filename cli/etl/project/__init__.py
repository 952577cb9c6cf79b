"""A project's files, its graph and the selectors over it."""
