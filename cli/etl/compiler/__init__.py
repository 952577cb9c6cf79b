"""From Jinja to a parsed query and its fingerprint."""
