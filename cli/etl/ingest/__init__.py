"""Read a project's sources and seeds into the store."""
