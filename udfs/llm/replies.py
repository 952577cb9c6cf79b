"""Strip what a model writes around its answer: its reasoning, and its words to the person who asked."""

import re

_TRACE_END = re.compile(r"</think(?:ing)?>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>")
_TRACE_START = re.compile(r"\s*(?:<think(?:ing)?>|\[THINK\]|◁think▷|<\|channel\|>analysis)")
_PRODUCT = (
    r"paraphras\w*|re-?phras\w*|re-?writ\w*|reword\w*|revis\w*|version|summar\w*|translat\w*|text|passage"
    r"|paragraph|questions?|q&a"
)
_ASSENT = r"(?:sure(?: thing)?|certainly|of course|absolutely|okay|ok|alright)[,!.]+\s*"
_OFFER = rf"(?:here['’]s|(?:here|below|the following) (?:is|are))\b[^\n:]{{0,160}}?\b(?:{_PRODUCT})\b"
_HEADING = r"(?:(?:paraphrased|rephrased|rewritten|revised) (?:version|text|passage)|paraphrase|rewrite)"
_PREAMBLE = re.compile(
    rf"[\s*#]*(?:(?:{_ASSENT})?(?:{_OFFER}[^\n:]{{0,160}}|{_HEADING})\**:\**|{_ASSENT}{_OFFER}[^\n]{{0,160}}\n)"
    r"\s*(?:-{3,}\s+)?(?=\S)",
    re.IGNORECASE,
)
_SIGN_OFF = re.compile(
    r"\n\s*\n(?:-{3,}\s+)?"
    r"(?P<words>(?:let me know if|i hope (?:this|that) helps|would you like me to)[^\n]{0,200})\Z",
    re.IGNORECASE,
)


def answer_in(reply: str, prompt: str) -> str | None:
    """Return the answer within a reply, or None if nothing is left.

    Words that the prompt has too stay, since they may belong to the user's text.
    """
    is_reasoning = _TRACE_START.match(reply)
    # Some chat templates open the trace themselves, so that only its end is seen.
    if (end := _TRACE_END.search(reply)) and (is_reasoning or end[0] not in prompt):
        reply = reply[end.end() :].lstrip()
    elif is_reasoning and is_reasoning[0].strip() not in prompt:
        return None
    if (preamble := _PREAMBLE.match(reply)) and preamble[0].strip(" \n*#-") not in prompt:
        reply = reply[preamble.end() :]
    if (sign_off := _SIGN_OFF.search(reply.rstrip())) and sign_off["words"][:20] not in prompt:
        reply = reply[: sign_off.start()]
    return reply if reply.strip() else None
