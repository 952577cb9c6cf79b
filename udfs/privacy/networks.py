"""Tell IP addresses from versions and sections, and a public one from one that identifies nobody."""

import re
from collections.abc import Iterator
from ipaddress import IPv6Address, ip_network

from .hits import Hit, caseless, text_before, within

_IPV4 = caseless(
    r"(?:(?<![\w.])|(?<=\\[nrt]))(?<![a-z]-)(?:(?:0|[1-9]\d{0,2})\.){3}(?:0|[1-9]\d{0,2})(?!\w|\.\w)"
)
_IPV6_TAIL = re.compile(rb"(?:\.\d{1,3}){3}")
_PREFIX_LENGTH = re.compile(rb"/(\d{1,3})\b")


def _ranges(networks: str) -> list[range]:
    return [range(int(one[0]), int(one[-1]) + 1) for one in map(ip_network, networks.split())]


# Private, link-local, shared, or kept for documentation and protocols. `is_global` differs between Pythons.
_PRIVATE = {
    32: _ranges(
        """10.0.0.0/8 100.64.0.0/10 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24
        192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24"""
    ),
    128: _ranges(
        """2001:1::/32 2001:2::/31 2001:4::/30 2001:10::/28 2001:20::/27 2001:db8::/32 3fff::/20 fc00::/7
        fe80::/9"""
    ),
}
# The public DNS servers that manuals name.
_RESOLVERS = {
    block.start
    for block in _ranges(
        """1.0.0.1 1.1.1.1 8.8.4.4 8.8.8.8 9.9.9.9 149.112.112.112 208.67.220.220 208.67.222.222
        2001:4860:4860::8844 2001:4860:4860::8888 2606:4700:4700::1001 2606:4700:4700::1111"""
    )
}
# A wider network is a provider's, and a narrower one may be a household's.
_SHARED_PREFIX = {32: 24, 128: 40}

_ADDRESS_CUE = caseless(
    r"(?<![a-z])(?:ip(?:s|v4|addr\w*)?(?![a-z])|addr|host|server|dns|ping|gateway|proxy|client|inet|route|subnet)"
    r"|://|@"
)
_VERSION_CUE = caseless(
    r"(?:(?<![a-z])(?:v|ver|release|build|firmware|driver|revision|section|chapter|clause|oid|table|figure)s?"
    r"|(?<!con)versions?(?:__|[ _]?(?:number|name|string))?(?: is)?|§|[<>~=]=)[\s.:=\"'`(*|>]*\Z"
)
_AFTER_A_VERSION = caseless(
    r"[-+~]\d*(?:alpha|beta|rc|dev|pre|snapshot|build|release|ubuntu|deb|dfsg)(?![a-z])|-[a-z]+\.\d+(?![\w.])"
)
_AFTER_A_SECTION = re.compile(rb"\.(?: |\xc2\xa0)\D| [A-Z][a-z]+\)")
# As in Chrome/120.0.0.0, and not in a path.
_PRODUCT = re.compile(rb"""(?:\A|[\s(\[;,"'`])([A-Za-z][\w-]*)/\Z""")


def ipv4_in(text: bytes, start: int, end: int) -> Iterator[Hit]:
    for found in within(_IPV4, text, start, end):
        parts = list(map(int, found[0].split(b".")))
        kind = _kind_of(int.from_bytes(parts), 32, text, found.end()) if max(parts) < 256 else None
        if kind and not _is_version(text, found, parts):
            yield Hit(*found.span(), kind)


def ipv6_in(text: bytes, start: int, end: int) -> Iterator[Hit]:
    if re.match(rb"\w", text[start - 1 : start]) and text[start - 2 : start - 1] != b"\\":
        # The run began within a label such as "source:", or else is part of a name in code.
        start = text.index(b":", start) + 1
    if tail := _IPV6_TAIL.match(text, end):
        end = tail.end()
    elif text.endswith(b":", start, end) and not text.endswith(b"::", start, end):
        end -= 1
    written = text[start:end]
    groups = list(filter(None, written.split(b":")))
    # Slices such as x[1::2] have the same form.
    is_telling = (
        len(groups) >= 2 and (len(groups[0]) == 4 or tail) and (len(groups) > 2 or groups[0][:1] in b"2fF")
    )
    if is_telling and len(written) <= 45 and not re.match(rb"\w", text[end : end + 1]):
        try:
            address = IPv6Address(written.decode())
        except ValueError:
            return
        if int(address) >> 32 and not address.is_multicast:
            inner = address.ipv4_mapped or address.sixtofour
            outer = address if inner is None else inner
            if kind := _kind_of(int(outer), outer.max_prefixlen, text, end):
                yield Hit(start, end, kind)


def _kind_of(address: int, bits: int, text: bytes, end: int) -> str | None:
    if any(address in block for block in _PRIVATE[bits]):
        return "private_ip"
    # This machine, a group, a netmask and a whole network are nobody's address.
    if bits == 32 and (address >> 24 in (0, 127) or address >> 24 >= 224 or not address & 0xFFFF):
        return None
    prefix = _PREFIX_LENGTH.match(text, end)
    if prefix and int(prefix[1]) <= _SHARED_PREFIX[bits] and not address % (1 << bits - int(prefix[1])):
        return None
    return None if address in _RESOLVERS else "ip"


def _is_version(text: bytes, found: re.Match[bytes], parts: list[int]) -> bool:
    """Return whether four numbers with dots are a version or a section's number, and so no IP address."""
    before = text_before(text, found.start())
    if _VERSION_CUE.search(before) or _AFTER_A_VERSION.match(text, found.end()):
        return True
    line = before.rpartition(b"\n")[2]
    product = line.endswith(b"/") and _PRODUCT.search(line)
    is_named = product and not _ADDRESS_CUE.match(product[1]) and not text.startswith(b":", found.end())
    if is_named and (0 in parts[1:] or max(parts[:2]) < 30 or b"Mozilla/" in line):
        return True
    # Small numbers alone are more often a version or a section.
    is_small = (max(parts) < 30 and parts[:2] != [10, 0]) or (
        parts[0] < 10 and (parts[1] == 0 or max(parts[1:3]) < 10)
    )
    is_heading = _AFTER_A_SECTION.match(text, found.end()) and (
        is_small if line.endswith(b"(") else not line.strip(b" \t#*-")
    )
    return bool(is_heading) or (is_small and not _ADDRESS_CUE.search(line))
