"""Find the data files that a project's Python names, since a compiled library opens them unseen."""

import ast
import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeGuard

from etl.project.python.source import SourceTree
from etl.store.ownership import is_target

_UNKNOWN = "*"
_JOINING = {"join", "joinpath", "Path", "with_name", "str"}
# Where the start is not known, any of the usual folders may be meant.
_UNKNOWN_START = re.compile(r"^(\*+/)+")
_FILE_NAME = re.compile(r"(?=.*\w.*\.)[^\n\0]{1,500}\.[A-Za-z]\w{0,11}")
_PATH = re.compile(r"(?=.*\w)[^\n\0*]{1,500}")
_LOADING = re.compile(r"(?i)read|load|scan|^from_|dataset|model|session|connect|file|exists|getsize")
_QUOTED = re.compile(r"""['"]([^'"\n]+)['"]""")
_UNUSED = re.compile(r"(^|/)(\.|__pycache__/)|(~|\.py)$")


def data_files(tree: SourceTree) -> Iterator[Path]:
    """Yield the data files in a `udfs/` folder, which any code there may open."""
    paths = (path for path in tree.folder.rglob("*") if path.is_file())
    return (path for path in paths if not _UNUSED.search(str(path.relative_to(tree.folder))))


def named_files(tree: SourceTree, file: Path) -> Iterator[Path]:
    """Yield the files that a module names by a path: whole, joined, within SQL or in an f-string."""
    nodes = tree.nodes(file)
    texts = {_UNKNOWN_START.sub("", _as_glob(node)) for node in nodes if isinstance(node, ast.expr)}
    texts -= {_UNKNOWN_START.sub("", _as_glob(node.args[0])) for node in nodes if _opens_to_write(node)}
    texts |= {quoted for text in texts for quoted in _QUOTED.findall(text)}
    for pattern in map(os.path.expanduser, filter(_FILE_NAME.fullmatch, texts)):
        for start in (tree.root, file.parent, Path.cwd()):
            found = (start / name for name in (pattern, *glob.glob(pattern, root_dir=start)))
            yield from (path for path in found if os.path.isfile(path) and path.suffix != ".py")


def loaded_paths(tree: SourceTree, file: Path) -> Iterator[Path]:
    """Yield the folders and files, of any name, that a module passes to a function like `from_pretrained`."""
    nodes = tree.nodes(file)
    values = {
        ast.unparse(target): node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
    }
    calls = (node for node in nodes if isinstance(node, ast.Call) and not _opens_to_write(node))
    for call in (call for call in calls if _LOADING.search(ast.unparse(call.func).rpartition(".")[2])):
        for argument in (*call.args, *(one.value for one in call.keywords))[:1]:
            name = _UNKNOWN_START.sub("", _as_glob(values.get(ast.unparse(argument), argument)))
            if not _PATH.fullmatch(name):
                continue
            for start in (tree.root, file.parent, Path.cwd()):
                path = Path(os.path.normpath(start / os.path.expanduser(name)))
                if os.path.isfile(path) or is_data_folder(path, tree.root):
                    yield path


def is_data_folder(path: Path, root: Path) -> bool:
    """Tell whether a folder may count as an input. A disk, a home or the whole project must not."""
    if not os.path.isdir(path) or root.is_relative_to(path) or is_target(path):
        return False
    return path.is_relative_to(root) or len(path.parts) > 3


def _opens_to_write(node: ast.AST) -> TypeGuard[ast.Call]:
    match node:
        case ast.Call(func=ast.Name(id="open"), args=[_, ast.Constant(value=str(mode)), *_]):
            return "r" not in mode
    return False


def _as_glob(node: ast.expr) -> str:
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(values=pieces):
            return "".join(map(_as_glob, pieces))
        case ast.BinOp(op=ast.Div() | ast.Add() as operator, left=left, right=right):
            return _as_glob(left) + "/" * isinstance(operator, ast.Div) + _as_glob(right)
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=pieces) if name in _JOINING:
            return "/".join(map(_as_glob, pieces)) or _UNKNOWN
    return _UNKNOWN
