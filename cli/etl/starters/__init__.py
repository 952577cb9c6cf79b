"""New projects: the standard pipeline, or a starter's changes to it, with a sample."""

STARTERS = ("web", "code", "multilingual", "chat")
