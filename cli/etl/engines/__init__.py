"""What runs the SQL and the UDFs."""
