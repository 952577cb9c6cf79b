"""Fetch a published classifier of quality, whether it is a transformer or a fastText model."""

import json
import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from etl import Artifact, trainer

from ..arguments import check_choice
from ..hub import files_of
from .fasttext_models import fetch_fasttext, labels_of
from .transformers import fetch_transformer

_FASTTEXT = (".bin", ".ftz")
_GOOD = re.compile(r"(?i)hq|high(.quality)?|good|pos(itive)?|true|yes|1|label_1")


@trainer
def fetch_scorer(rows: pa.Table, folder: Artifact, name: str, label: str | None = None) -> dict[str, Any]:
    """Fetch a classifier for `label_score` or, if its row has `fasttext_label`, for `fasttext_score`.

    `name` is a folder or a hub repository, or a fastText file in either. Both functions then give the chance
    of `label`, which by default is the one that means good, such as `hq`.
    """
    place, file = _fasttext_file(name)
    if file:
        fetch_fasttext(rows, folder, place, file)
        settings, labels = {}, labels_of(folder)
    else:
        fetch_transformer(rows, folder, name)
        labels = (settings := json.loads((folder / "settings.json").read_text()))["labels"]
    good = [
        one
        for one in labels
        if len(labels) == 1 or (_GOOD.fullmatch(one) and (len(labels) == 2 or "1" not in one))
    ]
    if label is None and len(good) != 1:
        raise ValueError(
            f"`{name}` has the labels {', '.join(labels[:30])}; name the good one in `quality_label`"
        )
    label = good[0] if label is None else check_choice("label", str(label).removeprefix("__label__"), labels)
    (folder / "settings.json").write_text(json.dumps(settings | {"label": label}))
    return {"name": name, "fasttext_label" if file else "label": label}


def _fasttext_file(name: str) -> tuple[str, str | None]:
    path = Path(name).expanduser()
    if path.is_file() or (name.startswith((".", "/", "~")) and name.endswith(_FASTTEXT)):
        return str(path.absolute().parent), path.name
    if not path.is_dir() and len(parts := name.split("/", 2)) == 3:
        return "/".join(parts[:2]), parts[2]
    files = files_of(name)
    found = [one for one in files if one.endswith(_FASTTEXT)]
    if not found or (
        "config.json" in files
        and any(one.endswith((".safetensors", ".onnx")) or "pytorch_model" in one for one in files)
    ):
        return name, None
    if len(found) > 1:
        raise ValueError(f"`{name}` has several fastText files; name one, like {name}/{found[0]}")
    return name, found[0]
