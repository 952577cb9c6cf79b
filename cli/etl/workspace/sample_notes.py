"""Word the warning that goes with any result that comes from a sample."""

from collections.abc import Mapping

from etl.display import counted
from etl.store.records import Version
from etl.workspace.state import ProjectState


def sample_note_of(state: ProjectState, versions: Mapping[str, Version] | None = None) -> str | None:
    """Return the warning if the versions, by default the published ones, come from a sample."""
    if sample := state.settings.options.sample:
        return sample_note(f"a sample of {counted(sample, 'document')} of each source")
    find = state.store.published if versions is None else versions.get
    sources = (find(key) for key, node in state.graph.nodes.items() if node.kind == "source")
    if any(source and source.facts.get("is_sample") for source in sources):
        return sample_note("a sample that `etl sample` cut")
    return None


def sample_note(what: str) -> str:
    return f"From {what}. Duplicates are understated, since most copies of a page are outside a sample."
