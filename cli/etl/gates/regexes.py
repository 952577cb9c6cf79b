"""Great Expectations reads a pattern as Python does. This rewrites one to mean the same in DuckDB."""

import re

_CLASSES = {"d": r"\p{Nd}", "w": r"\p{L}\p{N}_", "s": r"\t-\r\x1c-\x1f\x85\p{Z}"}
_PIECE = re.compile(r"\\u[0-9a-fA-F]{4}|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.", re.DOTALL)
_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\.", re.DOTALL)


def to_re2(pattern: str) -> str:
    """Rewrite a Python pattern for RE2. Raise TypeError for one that RE2 would accept but read otherwise."""
    is_multiline = re.search(r"\(\?[a-z]*m", pattern) is not None
    pieces = []
    for piece in _PIECE.findall(pattern):
        if piece == "$" and not is_multiline:
            piece = r"(?:\n?\z)"  # Python's also matches before a last newline
        elif piece.startswith("["):
            piece = "[" + _ESCAPE.sub(lambda escape: _in_class(escape[0]), piece[1:]).replace("[:", r"\[:")
        elif piece[1:].lower() in _CLASSES:
            piece = f"[{'^' * piece[1].isupper()}{_CLASSES[piece[1].lower()]}]"
        elif piece.startswith("\\"):
            piece = r"\z" if piece == r"\Z" else _in_class(piece)
        pieces.append(piece)
    if "{," in pattern:
        raise TypeError("RE2 takes {,n} for plain text")
    return "".join(pieces)


def _in_class(escape: str) -> str:
    if escape[1:] in ("b", "B", "D", "W", "S"):
        raise TypeError("in RE2 this knows only ASCII")
    return rf"\x{{{escape[2:]}}}" if len(escape) == 6 else _CLASSES.get(escape[1:], escape)
