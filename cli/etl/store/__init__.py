"""The store keeps immutable versions of each relation, and a manifest that names the published ones."""
