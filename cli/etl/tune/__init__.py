"""Search vars and seed cells for better data: `etl tune`."""
