"""Documents and tokens after each stage, by source and language. A repeated document counts once."""

from etl.compiler.names import literal, qualified
from etl.published.build import Record
from etl.report.survey import Survey

_GUESSED_TOKENS_PER_BYTE = 0.25
_MOST_GROUPS = 12


def funnel(survey: Survey) -> Record:
    """Count documents and tokens by stage, source and language.

    One stage's tokens are exact. Other texts get the tokens per byte of their source and language.
    """
    build, stages = survey.build, survey.stages
    model = build.workspace.settings.roles.token_counts
    counted = stages.parents(model) if build.has(model, "doc_id", "token_count") else []
    counts = "select null::varchar as doc_id, 0 as token_count, 0 as counted_bytes where false"
    if len(counted) == 1:
        counts = f"""select doc_id, max(token_count) as token_count, max(bytes) as counted_bytes
            from {qualified(model)} join {survey.sizes(counted[0])} using (doc_id)
            where bytes > 0 group by 1"""
    counts = survey.keep(counts)
    groups = survey.keep(" union all ".join(_groups_sql(survey, name, counts) for name in survey.with_text))
    rows = build.records(
        f"""with estimated as (
            select *, tokens + other_bytes * coalesce(
                sum(tokens) over alike / nullif(sum(counted_bytes) over alike, 0),
                sum(tokens) over () / nullif(sum(counted_bytes) over (), 0),
                {_GUESSED_TOKENS_PER_BYTE}
            ) as all_tokens
            from {groups} window alike as (partition by source, language)
        )
        select model, {_largest("source", groups)}, {_largest("language", groups)},
            sum(documents) as documents, sum(repeats) as repeats, round(sum(all_tokens)) as tokens
        from estimated group by all order by all"""
    )
    return {
        "stages": [{"model": name, "parents": stages.parents(name)} for name in survey.with_text],
        "groups": survey.mask(rows, "source", "language"),
        "counted_in": counted[0] if len(counted) == 1 else None,
        "rejected": sum(stages.versions[name].facts.get("rejected", 0) for name in survey.sources),
    }


def _groups_sql(survey: Survey, name: str, counts: str) -> str:
    # A document's language is found only in a later stage.
    languages = survey.sizes(survey.first_with("language") or name)
    return f"""select
        {literal(name)} as model, coalesce(source, 'unknown') as source,
        coalesce(language, later_language, 'unknown') as language, count(*) as documents,
        sum(copies - 1) as repeats,
        coalesce(sum(token_count * bytes / counted_bytes), 0) as tokens,
        coalesce(sum(bytes) filter (where token_count is not null), 0) as counted_bytes,
        coalesce(sum(bytes) filter (where token_count is null), 0) as other_bytes
    from (
        select doc_id, min(source) as source, min(language) as language, max(bytes) as bytes,
            count(*) as copies
        from {survey.sizes(name)} group by 1
    )
    left join (select doc_id, min(language) as later_language from {languages} group by 1) using (doc_id)
    left join {counts} using (doc_id)
    group by 1, 2, 3"""


def _largest(column: str, groups: str) -> str:
    largest = f"select {column} from {groups} group by 1 order by sum(documents) desc, 1 limit {_MOST_GROUPS}"
    return f"if({column} in ({largest}), left({column}, 200), '(others)') as {column}"
