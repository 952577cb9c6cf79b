"""Turn the bytes of input files into documents.

`streams.py` decompresses a file, a reader in `readers/` splits it into records, and `documents.py` makes a
document of each. To add an input format, follow the list of files in `readers/__init__.py`: the new reader,
`registry.py`, `file_types.py` and `detect.py`, all in `readers/`. Output formats are in `etl/export/`.
"""
