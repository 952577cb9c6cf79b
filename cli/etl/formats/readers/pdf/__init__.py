"""PDF files: from the places of their characters to paragraphs."""
