"""Tell e-mail addresses from examples, logins, packages and products of matrices."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache

from .hits import Hit, caseless

# Latin letters with accents take two bytes, or in JSON an escape. The name is matched backwards from its @.
_NAME_BACKWARDS = re.compile(
    rb"(?:(?i:[\da-f](?:[c-f]0|[\da-f]1|[0-4]2))0u\\(?!\\)"
    rb"|(?![nrtbf]\\(?!\\)|[0-9a-fA-F]{4}u\\)[\w.%+-]|[\x80-\xbf][\xc3-\xc9]|'(?=[A-Za-z]))+"
)
_ESCAPES = (rb"\n", rb"\r", rb"\t", rb"\b", rb"\f")
_OPENS_AS_JSON = re.compile(rb'\s{0,80}[{\["]')
_LABELS = rb"(?:(?:[A-Za-z\d-]|[\xc3-\xc9][\x80-\xbf])++\.)+"
# The endings of files, of systemd's units, and of locales such as sd_IN@devanagari.UTF-8.
_OTHER_ENDINGS = (
    rb"png|jpe?g|gif|svg|webp|avif|ico|css|m?js|json|service|socket|timer|target|mount|slice"
    rb"|(?i:utf-?8|iso-?8859\d*)"
)
# A package's version, an object's attribute and the name of one of SSH's algorithms also follow an @.
_NO_DOMAIN = rb"\d+\.\d|latest\.(?:min|m?js|css)\b|self\.(?!(?i:com|org|net|edu)\b)|openssh\.com\b"
_DOMAIN = re.compile(rb"(?!%s)%s(?!(?:%s)\b)[A-Za-z]{2,}" % (_NO_DOMAIN, _LABELS, _OTHER_ENDINGS))
_DOMAIN_IN_CODE = re.compile(
    _LABELS + rb"(?i:(?:com|org|edu|gov)\b"
    rb"|(?:[a-z]{2}|net|info|dev|biz|mil|xyz|tech|online|email|app|cloud|club|pro|studio|asia|coop)\b(?!\())"
)
# RFC 2606. Mailing lists append `.invalid` to real addresses, which then have two labels before it.
_RESERVED = caseless(r"(?:.*\.)?example(?:\.(?:com|org|net|invalid))?|.*\.(?:test|localhost)|[^.]*\.invalid")
# Where these stand before it on its line, it is no product of matrices.
_ADDRESS_CUE = re.compile(rb"""(?i)(?:author|mail|contact|maintainer|copyright)[^\n]*\Z|[<"']\Z""")
_PRODUCT = re.compile(rb"@[\w.]+[(\[]")
# Markdown's fenced code, inline code and formulas.
_CODE = re.compile(
    rb"^[ >]*+(`{3,}+|~{3,}+)[^`\n]*+\n.*?(?:^[ >]*+\1|\Z)"
    rb"|`[^`\n]++`|\$\$[^$]++\$\$|\$(?![\d ])[^$\n]++(?<! )\$",
    re.MULTILINE | re.DOTALL,
)

_SERVICE_ACCOUNT = re.compile(
    rb"(?:git|hg|svn|gitlab|gitea|forgejo|gitolite\d?|aur|org-\d+)@"
    rb"(?:[\w.-]++:[\w~/<${]|(?:ssh\.|altssh\.)?(?:github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)\b|git(?:lab)?\.)"
)
# Any other text after a colon may be the password in a list of accounts.
_REMOTE_PATH = re.compile(rb":(?:[\w./-]{1,200}\.git\b|~/|/[\w.-]+/)")
_LOGIN_SCHEME = caseless(
    r"(?:ssh|git|svn|sftp|scp|rsync|ftps?|postgres(?:ql)?|mysql|mongodb(?:\+srv)?|rediss?|amqps?)://\Z"
)
# A longer name in a URL may be a key.
_SHORTEST_TOKEN = 16
_COPY_COMMAND = re.compile(rb"(?<![\w-])(?:scp|rsync|sftp|sshfs|git clone|git remote) [^\n]*\Z")
_SHELL_COMMAND = re.compile(
    rb"(?<![\w-])(?:ssh|ssh-copy-id|sftp|mosh)(?: +-[A-Za-z]+(?: +[^\s@-][^\s@]*)?)* +\Z"
)


def email_at(text: bytes, at: int, is_code: bool) -> Iterator[Hit]:
    """Yield the e-mail address around the `@` at `at`, if there is one.

    What is found in code is found in prose too, so the gate can take every text for code.
    """
    domain = _DOMAIN.match(text, at + 1, at + 256)
    name = domain and _NAME_BACKWARDS.match(text[max(at - 256, 0) : at][::-1])
    if not (domain and name and (written := name[0].rstrip(b".-'"))):
        return
    start = at - len(written)
    if _is_login(text, start, at, domain.end()):
        return
    kind = "example_email" if _RESERVED.fullmatch(domain[0]) else "email"
    common = _DOMAIN_IN_CODE.match(text, at + 1, at + 256)
    if kind == "email" and (not common or common.end() < domain.end()):
        may_be_code = _PRODUCT.match(text, at) or not _ADDRESS_CUE.search(text, max(start - 80, 0), start)
        if may_be_code and (is_code or bisect_right(_edges_of_code(text), at) % 2):
            domain = common
    # In prose a backslash escapes nothing, as in OFFICE\bob@example.org.
    is_prose = not is_code and not _OPENS_AS_JSON.match(text)
    if domain:
        yield Hit(start - (is_prose and text.endswith(_ESCAPES, 0, start)), domain.end(), kind)


def _is_login(text: bytes, start: int, at: int, end: int) -> bool:
    """Return whether this names an account on a machine, as in a git remote, and so no mailbox."""
    if _SERVICE_ACCOUNT.match(text, start) or _REMOTE_PATH.match(text, end):
        return True
    if text.endswith(b"://", 0, start):
        # http://ann@host is a mistaken mailto, and ftp://ann@host:word@server logs in with an address.
        is_whole = not re.match(rb"(?::[^\s/@]*)?@", text[end : end + 80])
        has_path = re.match(rb"(?::\d+)?/\w", text[end : end + 8])
        is_remote = has_path or _LOGIN_SCHEME.search(text, max(start - 16, 0), start)
        return bool(is_whole and is_remote and at - start < _SHORTEST_TOKEN)
    command = _COPY_COMMAND if text.startswith(b":", end) else _SHELL_COMMAND
    return text.endswith(b" ", 0, start) and bool(command.search(text, max(start - 80, 0), start))


@lru_cache(maxsize=1)
def _edges_of_code(text: bytes) -> list[int]:
    """Return where Markdown's code starts and ends.

    It is cached, as a text may have thousands of addresses.
    """
    return [edge for code in _CODE.finditer(text) for edge in code.span()]
