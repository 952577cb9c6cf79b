"""Judge data by a small model that is trained on it: `etl evaluate`."""
