"""How every tokenizer here is asked to encode."""

from typing import Any

# A document that spells out a special token must not end itself early.
PLAIN: dict[str, Any] = {"encode_special_tokens": True, "padding": None, "truncation": None}
