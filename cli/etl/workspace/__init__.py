"""An open project: its graph, its store and its engines, and what was built from it."""
