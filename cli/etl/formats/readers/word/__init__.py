"""Convert Word files to Markdown. Start at `document.py`."""
