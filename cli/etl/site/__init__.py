"""The site that `etl docs` writes and serves."""

# Not a folder called docs: a target path may hold the user's own.
SITE_FILE = "docs.html"
