"""A reader for each input format. `registry.py` lists them."""
