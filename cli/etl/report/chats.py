"""The shape of the chats, as read and at the end: their turns, lengths and labels, and the pairs' lengths."""

from etl.compiler.names import qualified
from etl.published.build import Record
from etl.report.survey import Survey

_MOST_TURNS = 10


def chats(survey: Survey) -> list[Record] | None:
    """Describe the chats in the first and the last stage that have turns. Return None if there are none."""
    holders = [name for name in survey.with_text if _has(survey, name, "messages", ")[]")]
    stages = [name for name in holders if name not in survey.sources] or holders
    sides = [_describe(survey, name) for name in dict.fromkeys([*stages[:1], *stages[-1:]])]
    return sides if any(side["chats"] for side in sides) else None


def _has(survey: Survey, name: str, column: str, type_ending: str) -> bool:
    """Tell whether a model has this column with the standard type. With another type it is the user's own."""
    return dict(survey.build.versions[name].columns).get(column, "").endswith(type_ending)


def _characters(turns: str, condition: str = "true") -> str:
    return f"coalesce(list_sum([length(one.content) for one in {turns} if {condition}]), 0)"


def _describe(survey: Survey, name: str) -> Record:
    chosen, rejected = (
        one if _has(survey, name, one, ")[]") else "messages[:0]" for one in ("chosen", "rejected")
    )
    turns = f"list_concat(messages, {chosen})"
    rows = survey.keep(
        f"""select distinct doc_id, len({turns}) as turns, len({chosen}) > 0 as is_pair,
            {"label" if _has(survey, name, "label", "BOOLEAN") else "cast(null as boolean)"} as label,
            {_characters(turns, "one.role = 'user'")} as asked,
            {_characters(turns, "one.role = 'assistant'")} as answered,
            {_characters(chosen)} - {_characters(rejected)} as lead
        from {qualified(name)} where messages is not null"""
    )
    (counts,) = survey.build.records(
        f"""select count(*) as chats, count(*) filter (label) as good, count(*) filter (not label) as bad,
            count(*) filter (is_pair) as pairs, count(*) filter (is_pair and lead > 0) as longer,
            quantile_disc(asked, [0.5, 0.95, 1]) as asked, quantile_disc(answered, [0.5, 0.95, 1]) as answered
        from {rows}"""
    )
    by_turns = survey.build.records(
        f"select least(turns, {_MOST_TURNS}) as turns, count(*) as chats from {rows} group by 1 order by 1"
    )
    return counts | {"model": name, "most_turns": _MOST_TURNS, "turns": by_turns}
