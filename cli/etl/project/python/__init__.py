"""Analyze the Python in a project's `udfs/` without importing it."""
