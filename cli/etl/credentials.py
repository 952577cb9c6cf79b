"""Keep passwords and signatures out of all that is stored or shown."""

import os
import re
from typing import Any

HIDDEN = "<redacted>"

# A quote ends an address, unless more of it follows.
_ADDRESS = re.compile(
    r"""(?<![\w+.-])([\w+.-]+://)((?:[^/\s"'`]|'+(?=\w))*@)?([^\s"'`?#]*)([?#](?:[^\s"'`]|'+(?=\w))*)?"""
)
# A value that is one address may have quotes and spaces in it.
_WHOLE_ADDRESS = re.compile(r"\A([\w+.-]+://)([^/\n]*@)?([^?#\n]*)([?#].*)?\Z")
# An AWS secret key may hold a slash. After a colon, digits are a port.
_PASSWORD_WITH_A_SLASH = re.compile(r"(?<=://)[\w.%-]+:(?!\d*/)[\w+=%.-]*/[\w+=%./-]*@")
_PARAMETER = re.compile(r"(?<=[?#&])([^=&#]*=)?([^&#]*?)(?=[,)\]}]*\Z|[&#])")
_SECRET_PARAMETER = re.compile(r"(?i)sig|token|key|secret|pass|pwd|auth|credential|session")
# As in `?download=true`.
_SWITCH = re.compile(r"(?i)true|false|yes|no|\d{0,3}")
_SECRET_NAME = re.compile(
    r"(?i)secret|password|token(?![a-z])|credential|(access|account|private|api)[._]?key"
)


def without_credentials(value: Any) -> Any:
    """Hide the credentials in every URL of a text or of a JSON-like value."""
    if isinstance(value, dict):
        return {name: without_credentials(one) for name, one in value.items()}
    if isinstance(value, list | tuple):
        return list(map(without_credentials, value))
    if not isinstance(value, str) or "://" not in value:
        return value
    value = _PASSWORD_WITH_A_SLASH.sub(f"{HIDDEN}@", value)
    is_whole = value.count("://") == 1 and _WHOLE_ADDRESS.match(value)
    return (_WHOLE_ADDRESS if is_whole else _ADDRESS).sub(_hidden, value)


def _hidden(address: re.Match[str]) -> str:
    scheme, user, place, query = address.groups("")
    # In a string of SQL an address is more often a pattern to look for.
    is_in_sql = address.string.endswith("'", 0, address.start())
    may_be_a_glob = scheme.lower() in ("s3://", "hf://", "file://")

    def parameter(found: re.Match[str]) -> str:
        name, value = found.groups("")
        is_harmless = (
            may_be_a_glob or _SWITCH.fullmatch(value) or (is_in_sql and not re.search(r"[\w%+/-]{16}", value))
        )
        return found[0] if is_harmless and not (value and _SECRET_PARAMETER.search(name)) else name + HIDDEN

    is_login = user and (not is_in_sql or (":" in user and not re.search(r"[\[(]", user)))
    query = _PARAMETER.sub(parameter, query)
    return f"{scheme}{HIDDEN + '@' if is_login else user}{place}{query}"


def bare_address(location: str) -> str:
    """Strip the login, query and fragment from a web URL, which leaves what identifies the file."""
    if not location.startswith(("http://", "https://")):
        return location
    return re.sub(r"^(\w+://)[^/]*@", r"\1", re.split(r"[?#]", location)[0])


def shown_var(name: str, value: Any) -> Any:
    """Return a var's value with its secrets hidden, for a page or data card that others will read."""
    return HIDDEN if is_secret_var(name, value) else without_credentials(value)


def is_secret_var(name: str, value: Any) -> bool:
    """Judge by its name whether a var is a secret. A bare "token" more often means a piece of text."""
    name = re.sub(r"(?i)(?<!api_)(?<!access_)(?<!auth_)(?<!hf_)token", "", name)
    return bool(value) and looks_secret(name)


def looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not name.lower().endswith(("provider", "enabled", "file"))


def holds_secret(text: str) -> bool:
    """Say whether a text holds a URL's password, or the value of a secret environment variable."""
    known = (value for name, value in os.environ.items() if looks_secret(name) and len(value) > 11)
    return bool(re.search(r"://[^/\s]*:[^/\s]*@", text)) or any(value in text for value in known)
