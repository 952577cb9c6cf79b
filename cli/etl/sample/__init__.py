"""Cut shards for CI from the real corpus."""
