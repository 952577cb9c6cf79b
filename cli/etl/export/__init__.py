"""Write published models as files for training. `exporter.py` decides when, and `writers.py` writes.

To add an export format:

1. Add its name to `EXPORT_FORMATS` in `project/config.py`, or to `CHAT_FORMS` there if it is a chat form.
2. Write its files. The docstring of `writers.py` says where, for each kind of format.
3. Add it to `_EXPORTED` in `estimate/model_sizes.py` unless it is about as large as JSONL, and to `_SUFFIXES`
   there unless its files are named after it.
4. Describe it in `docs/reference/exports.md`, and list it in the comments on the var `export_formats`.
5. Test it under `tests/export/`.
"""
