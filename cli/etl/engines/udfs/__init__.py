"""Load UDFs and call them: alone or together, here or in other processes."""
