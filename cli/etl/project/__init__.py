"""Load a project's files and settings, build its graph, and select nodes in it."""
