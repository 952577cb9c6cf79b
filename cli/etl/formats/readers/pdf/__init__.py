"""Rebuild a PDF's paragraphs from the positions of its characters. Start at `document.py`."""
