"""The site that `etl docs` writes and serves."""

# The site is not a folder called docs, since a target path may hold one that is the user's own.
SITE_FILE = "docs.html"
