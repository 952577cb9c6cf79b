"""Hold what the commands share, and the other entry points into them."""
