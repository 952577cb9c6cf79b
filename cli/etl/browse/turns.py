"""A chat as turns, with what a model learns of it marked."""

from collections.abc import Callable
from itertools import groupby

from etl.browse.corpus import THE_DOCUMENT, Corpus
from etl.browse.marks import Span, segments
from etl.compiler.names import literal, qualified
from etl.published.build import Record

_SIDES = ("messages", "chosen", "rejected")


def chat_of(corpus: Corpus, row: Record, marks: Callable[[str], list[Span]]) -> Record | None:
    sides = {name: row[name] for name in _SIDES if _are_turns(row.get(name))}
    if "messages" not in sides:
        return None
    turns = {
        name: [{"role": one["role"], "weight": one.get("weight"), "parts": _parts(one)} for one in side]
        for name, side in sides.items()
    }
    parts = [(name, part) for name, side in turns.items() for turn in side for part in turn["parts"]]
    corpus.hide_in([part for _, part in parts], "text")
    rendered, learned = _as_tokenized(corpus, row["doc_id"])
    place = 0
    for name, part in parts:
        spans, text = marks(part["text"]), part["text"]
        # A template may trim a turn. It renders only the chosen answer.
        if name != "rejected" and (start := rendered.find(text.strip(), place)) >= 0:
            place, shift = start + len(text.strip()), start - (len(text) - len(text.lstrip()))
            spans += [(first - shift, last - shift, kind) for first, last, kind in learned]
        part["text"] = segments(text, spans)
    return turns | {"tokenized": segments(rendered, learned)}


def _are_turns(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(one, dict) and "role" in one for one in value)


def _parts(turn: Record) -> list[Record]:
    calls = [call["function"] for call in turn.get("tool_calls") or [] if call and call.get("function")]
    parts = [("reasoning", turn.get("reasoning")), ("", turn.get("content"))]
    parts += [(f"call of {call['name']}", call["arguments"] or "{}") for call in calls]
    return [{"kind": kind, "text": str(text)} for kind, text in parts if text]


def _as_tokenized(corpus: Corpus, doc_id: str) -> tuple[str, list[Span]]:
    """Return the chat as decoded from its stored tokens, and the spans that are in the loss mask."""
    build, graph = corpus.build, corpus.build.workspace.graph
    pairs = (
        (name, parent)
        for name in graph.order
        if build.has(name, "doc_id", "tokens", "loss_mask")
        for parent in graph.nodes[name].parents
        if build.has(parent, build.workspace.settings.roles.vocabulary_size)
    )
    for name, tokenizer in pairs:
        sql = f"select tokens, loss_mask from {qualified(name)} where doc_id = {THE_DOCUMENT} limit 1"
        for row in corpus.look_up(sql, doc_id):
            masked = zip(row["tokens"], row["loss_mask"], strict=True)
            runs = [
                (bool(is_on), [one for one, _ in run]) for is_on, run in groupby(masked, lambda one: one[1])
            ]
            if not runs:
                continue
            listed = f"cast({literal(str([tokens for _, tokens in runs]))} as integer[][])"
            decoded = build.records(
                f"""select decode_tokens(run, {qualified(tokenizer)}, false) as text
                from (select unnest({listed}) as run, unnest(range({len(runs)})) as place) order by place"""
            )
            text, spans = "", []
            for (is_learned, _), piece in zip(runs, corpus.hide_in(decoded, "text"), strict=True):
                spans += [(len(text), len(text) + len(piece["text"]), "learned")] * is_learned
                text += piece["text"]
            return text, spans
    return "", []
