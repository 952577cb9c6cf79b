"""Read dbt's `{% docs name %}` blocks in Markdown files, which descriptions quote with `doc('name')`."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from etl.errors import ProjectError, suggest
from etl.formats.text import read_text
from etl.project.folders import files_in, shown_path
from etl.project.packages import Feature
from etl.project.yaml_file import Section

_START = re.compile(r"\{%[-+]?\s*docs\s+(\w+)\s*[-+]?%\}")
_END = re.compile(r"\{%[-+]?\s*enddocs\s*[-+]?%\}")
# A raw block keeps its text, and a Jinja comment is dropped.
_MARKUP = re.compile(r"\{%-?\s*raw\s*-?%\}(.*?)\{%-?\s*endraw\s*-?%\}|\{#.*?#\}", re.DOTALL)
_CALL = re.compile(r"""\{\{-?\s*doc\(\s*(?:['"]([\w-]+)['"]\s*,\s*)?['"]([^'"]*)['"]\s*\)\s*-?\}\}""")


class DocBlocks:
    def __init__(self, root: Path, homes: Sequence[tuple[str, Feature]]) -> None:
        """`homes` pairs each folder with the name of its package or project. Later ones win."""
        self._root = root
        self._homes = homes

    @cached_property
    def texts(self) -> dict[str, str]:
        """Return the blocks' texts by `name` and by `package.name`. The files are read on first use."""
        texts: dict[str, str] = {}
        for owner, home in self._homes:
            folders = ("docs",) if "docs-paths" in home.settings else ("models", "seeds", "macros", "tests")
            paths = (path for one in folders for path in files_in(home.folder, home.settings, one, ".md"))
            for path in paths:
                text, file = read_text(path), shown_path(self._root, path)
                for start in _START.finditer(text):
                    name, line = start[1], text.count("\n", 0, start.start()) + 1
                    if not (end := _END.search(text, start.end())):
                        cause = f"the doc block `{name}` has no end"
                        raise ProjectError(cause, file=file, line=line, fix="add {% enddocs %}")
                    if f"{owner}.{name}" in texts:
                        cause = f"two doc blocks are called `{name}`"
                        raise ProjectError(cause, file=file, line=line, fix="rename one of them")
                    body = _MARKUP.sub(r"\1", text[start.end() : end.start()]).strip()
                    texts[name] = texts[f"{owner}.{name}"] = body
        return texts

    def description(self, entry: Section, default: str = "") -> str:
        def quote(call: re.Match[str]) -> str:
            if (name := ".".join(filter(None, call.groups()))) not in self.texts:
                fix = f"write {{% docs {call[2]} %}} in a .md file beside the models"
                cause = f"there is no doc block `{name}`"
                raise entry.error(cause, "description", suggest(name, self.texts, fix))
            return self.texts[name]

        written = entry.get("description")
        if isinstance(written, dict | list):
            entry.typed("description", str)
        return default if written is None else _CALL.sub(quote, str(written))
