"""New projects: the standard pipeline, or a recipe's changes to it, with a sample."""

RECIPES = ("web", "code", "multilingual", "chat")
