"""What the web pages share: the report, the docs site and the document browser."""
