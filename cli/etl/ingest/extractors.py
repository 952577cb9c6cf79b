"""Call the UDF that turns a source's pages into text, in whichever process reads them."""

import os
from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any

from etl._hashes import digest
from etl.errors import EtlError, ProjectError, suggest
from etl.formats.fields import Fields, RejectedError, raw
from etl.project.nodes import Node
from etl.project.python.udf_index import Definition, UdfIndex
from etl.store.store import Store
from etl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from etl.engines.engine import Engine
    from etl.engines.udfs.loader import UdfLoader

_USUAL = "extract_page"
# This UDF also runs if an extractor does not report opt-outs, so that choosing one loses none.
_METADATA, _OPT_OUT = "page_metadata", "no_ai_training"
_SHAPE = (
    "give it the page as a `str`, defaults for its other parameters, "
    "and return a `str` or a TypedDict with `text: str`"
)


class Extractor:
    """An extractor returns a page's text and other fields. Its UDF is imported when the first page comes."""

    def __init__(self, workspace: Workspace, node: Node | None = None) -> None:
        project = workspace.project
        written = (node and node.config.get("extractor")) or _USUAL
        self._name = written.lower()
        if node and self._name not in project.udfs.functions:
            fix = suggest(written, project.udfs.functions, "name a function in udfs/ that has @udf")
            cause = f"the extractor `{written}` of {node.name} is not a UDF"
            raise ProjectError(cause, file=node.path, line=node.line, fix=fix)
        # Taken before any page is read, so that an edit during a build shows in the next.
        used = [project.udfs.functions[name] for name in (self._name, _METADATA)]
        self.fingerprint = digest(
            [one.fingerprint for one in used],
            project.reads.named(used),
            project.reads.changed(used),
            bool(node and node.config.get("keep_html")),
        )
        self._workspace: Workspace | None = workspace
        self._engine: Engine | None = None
        self._process = os.getpid()
        self._folders = project.udfs.folders
        self._store = (workspace.store.root, workspace.store.scratch) if workspace.store.is_writing else None

    def on(self, engine: "Engine") -> "Extractor":
        """Return a copy for a Spark executor, which has the UDFs in folders of its own."""
        moved = copy(self)
        moved._engine = engine
        return moved

    def __getstate__(self) -> dict[str, object]:
        kept = {name: value for name, value in vars(self).items() if name != "_calls"}
        return kept | {"_workspace": None, "_engine": None}

    def __call__(self, html: str) -> tuple[str, Fields]:
        """Return a page's text and fields, or raise RejectedError if the UDF fails on it."""
        main, metadata = self._calls
        text, fields = main(html)
        return text, metadata(html)[1] | fields if metadata else fields

    @cached_property
    def _calls(self) -> tuple["_Call", "_Call | None"]:
        udfs, loader = self._home()
        main = _Call(udfs.functions[self._name], loader)
        if not main.gives_text:
            raise main.unfit("it gives no text")
        return main, None if _OPT_OUT in main.fields else _Call(udfs.functions[_METADATA], loader)

    def _home(self) -> tuple[UdfIndex, "UdfLoader"]:
        from etl.engines.udfs.loader import UdfLoader

        if self._engine:
            return self._engine.udfs, self._engine.loader
        udfs = self._workspace.project.udfs if self._workspace else UdfIndex(*self._folders)
        return udfs, UdfLoader(self._announce, Store(*self._store) if self._store else None)

    def _announce(self, message: str) -> None:
        if self._workspace and os.getpid() == self._process:
            self._workspace.console.once(message)


class _Call:
    """Calls a UDF on one page at a time. A row function is called directly, to spare a copy of the page."""

    def __init__(self, definition: Definition, loader: "UdfLoader") -> None:
        import pyarrow as pa

        from etl.engines.udfs.types import read_signature
        from etl.engines.udfs.watcher import Watcher

        self._definition = definition
        self._flush = Watcher.flush
        function = loader.load(definition)
        try:
            (page, *others), result, defaults = read_signature(function)
        except (TypeError, NameError) as error:
            raise self.unfit(str(error)) from error
        if page.sql_type != "VARCHAR" or len(defaults) < len(others):
            raise self.unfit("it cannot be called with a page alone")
        kind = result.arrow_type
        self.fields = {one.name: one.type for one in kind} if pa.types.is_struct(kind) else {"text": kind}
        self.gives_text = self.fields.get("text") == pa.large_string()

        def of_batch(html: str) -> Any:
            (value,) = function(pa.array([html], page.arrow_type))
            return value.as_py() if isinstance(value, pa.Scalar) else value

        self._function: Callable[[str], Any] = of_batch if result.is_batch else function

    def unfit(self, why: str) -> EtlError:
        one = self._definition
        return EtlError(
            f"the UDF `{one.name}` is no extractor: {why}", file=one.path, line=one.line, fix=_SHAPE
        )

    def __call__(self, html: str) -> tuple[str, Fields]:
        from etl.engines.udfs.loader import python_failure

        try:
            value = self._function(html)
            fields = dict(value) if isinstance(value, dict) else {"text": value}
            text = fields.pop("text", None)
            said = {name: one for name, one in fields.items() if one is not None}
            if not said.get(_OPT_OUT):
                said.pop(_OPT_OUT, None)
            # A value that cannot be stored fails here, where the UDF gets the blame.
            page = str.encode(text or "").decode(), {name: raw(one) for name, one in said.items()}
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            failure = python_failure(f"the extractor `{self._definition.name}`", error, self._definition)
            # These would strike every page, or pass with time.
            if isinstance(error, EtlError | ImportError | OSError | SystemExit):
                raise failure from error
            raise RejectedError(
                f"{failure.cause} ({os.path.basename(str(failure.file))}:{failure.line})"
            ) from error
        self._flush()
        return page
