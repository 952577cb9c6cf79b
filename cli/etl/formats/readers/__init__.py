"""Each input format has a reader here. To add a format, touch these files:

1. A new module here: write a function that takes a `Stream` and yields a `Record` for each document, with
   a JSON object as its `data`. `delimited.py` is an example.
2. `registry.py`: add a `case` that calls it. A format with one document per file, like PDF, needs a branch
   in `whole_files.py` instead.
3. `file_types.py`: add its name to `RECORD_FORMATS` or `WHOLE_FILE_FORMATS`, which lets `format:` accept it,
   and its extensions to `_EXTENSIONS`. Take those out of "other" and `_UNREADABLE`, if they are there.
4. `detect.py`: add its magic bytes to `_SIGNATURE` and its name to `_WITH_SIGNATURE`, or, for a text format,
   a branch to `detect_format`. A format that is a zip file inside needs a case like that of `docx`.
5. `plain_tables.py`, for one of the `RECORD_FORMATS`, which `format: table` reads too: add a branch
   to `read_table`.
6. If it needs a heavy library, add an extra to `pyproject.toml` and to `emr/environment.py`.
7. docs/reference/sources.md and tests/formats/test_formats.py.
"""
