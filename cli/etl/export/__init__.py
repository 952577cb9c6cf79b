"""Write published models as files for training. `writers.py` has a writer for each export format."""
