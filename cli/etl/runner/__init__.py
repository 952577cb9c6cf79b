"""Plan what is stale, run it, gate it and publish it."""
