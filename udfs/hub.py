"""Find the files of a model, in a folder or on the Hugging Face hub."""

import json
from pathlib import Path
from typing import Any


def model_file(model: str, *names: str) -> Path:
    """Return the path of the first of these files that the model has, downloading it if need be."""
    folder = Path(model).expanduser()
    if folder.is_dir() or model.startswith((".", "/", "~")):
        if found := [folder / name for name in names if (folder / name).is_file()]:
            return found[0]
        raise FileNotFoundError(f"there is no file {(folder / names[0]).absolute()}")

    from huggingface_hub import errors, hf_hub_download
    from huggingface_hub.utils import disable_progress_bars, logging  # type: ignore[attr-defined]

    disable_progress_bars()
    logging.set_verbosity_error()
    try:
        return Path(hf_hub_download(model, names[0]))
    except (OSError, ValueError, errors.EntryNotFoundError) as error:
        is_absent = isinstance(error, errors.EntryNotFoundError)
        if is_absent and names[1:]:
            return model_file(model, *names[1:])
        reason = str(error).strip().partition("\n")[0]
        cause = f"`{model}` is no file, and the Hugging Face hub gave no {names[0]} for it: {reason}"
        raise (FileNotFoundError if is_absent else OSError)(cause) from error


def files_of(model: str) -> list[str]:
    """List a model's files, or nothing if the hub does not list them. Asking for a file then tells why."""
    if (folder := Path(model).expanduser()).is_dir():
        return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))

    from huggingface_hub import list_repo_files

    try:
        return list_repo_files(model)
    except Exception:
        return []


def chosen_file(model: str, name: str) -> Path:
    """Return `model` if it is a file itself, and otherwise the model's file `name`."""
    path = Path(model).expanduser()
    return path if path.is_file() else model_file(model, name)


def model_settings(model: str, name: str) -> Any:
    """Read one of a model's JSON files, or return `{}` if the model lacks it."""
    try:
        return json.loads(model_file(model, name).read_bytes())
    except FileNotFoundError:
        return {}
