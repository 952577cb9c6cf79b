"""Immutable versions of each relation, and the manifest that names the published ones."""
