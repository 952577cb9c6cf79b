"""Write the SQL for a finding, which is one rule that a document failed, and for its sentence."""

from collections.abc import Sequence

from etl.compiler.names import literal

_LONGEST_VALUE = 80


def finding_sql(
    label: str, words: Sequence[str], values: Sequence[str] = (), details: str = "null", own: str = "null"
) -> str:
    """Return SQL for a finding's struct. Its reason alternates between the `words` and the `values`.

    `own` is SQL for the label with the document's own threshold, or for null if that is the usual one.
    """
    return (
        f"{{'rule': {literal(label)}, 'own_rule': cast({own} as varchar), 'words': {literal(words)}, "
        f"'shown': json_array({', '.join(values)}), 'details': cast({details} as json)}}"
    )


def first_findings_sql(findings: str, measures: str) -> str:
    """Return SQL that keeps one list of findings for a document, of which a join may make several rows."""
    return f"select document, min({findings}) as findings from ({measures}) group by document"


def reason_sql(finding: str) -> str:
    """Return SQL for a finding's sentence. One form serves all rules, since one each is slow to plan."""
    value = f"json_extract({finding}.shown, place - 1)"
    text = f"({value} ->> '$')"
    short = f"if(length({text}) > {_LONGEST_VALUE}, left({text}, {_LONGEST_VALUE}) || '...', {text})"
    number = f"try_cast({text} as double)"
    # 0.5000001 must not read as the 0.5 that it fails.
    six, three = (f"printf('%.{digits}g', {number})" for digits in (6, 3))
    is_misleading = f"{six} = {three} and cast({three} as double) <> {number}"
    return f"""array_to_string(list_transform({finding}.words, lambda word, place: concat(word,
        case json_type({value})
            when 'NULL' then 'null'
            when 'DOUBLE' then if({is_misleading}, {text}, {six})
            when 'VARCHAR' then chr(39) || {short} || chr(39)
            else {short}
        end
    )), '')"""
