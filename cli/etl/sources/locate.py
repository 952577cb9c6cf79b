"""Turn files, folders, globs, URLs and lists of paths into input files with stable names."""

import glob
import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from urllib.parse import quote, unquote

from etl._hashes import digest
from etl.credentials import bare_address
from etl.display import excerpt
from etl.errors import EtlError
from etl.formats.layout import Layout
from etl.formats.readers import file_types
from etl.sources.dataset_cards import Choice, chosen_files, may_be_data
from etl.sources.files import IMMUTABLE, NO_FILE, InputFile, is_shard, is_url, state_of
from etl.sources.local import expand_path
from etl.sources.locations import NoFilesError, State, is_common_crawl, is_web

_REQUESTS_AT_ONCE = 8


class Locator:
    def __init__(
        self,
        layout: Layout,
        root: Path,
        is_output: Callable[[str, str], bool],
        is_immutable: bool | None,
        held: Collection[str] = (),
        choice: Choice | None = None,
    ) -> None:
        """The files named in `held` may be gone, and their folders with them.

        `is_output(base, file)` says whether a build wrote a file. Without a `choice`, a data set of the hub
        is read whole. If `is_immutable` is None, only listed files of Common Crawl count as immutable.
        """
        self._choice = choice
        self._held = held
        self._layout = layout
        self._root = root
        self._is_output = is_output
        self._is_immutable = is_immutable
        # What folders held besides data.
        self.left_out: list[str] = []
        self.other_splits: list[str] = []
        self.of_no_split: list[str] = []
        self.empty_entries: list[str] = []

    def locate(self, entries: Sequence[str], base_url: str | None) -> list[InputFile]:
        """Return the input files by name. With a `base_url`, each entry lists paths below that URL."""
        files: list[InputFile] = []
        for entry in entries:
            try:
                files += self._files_of(entry, are_lists=bool(base_url))
            except NoFilesError as error:
                if not self._held:
                    raise
                self.empty_entries.append(str(error.file))
        if gone := next((file for file in files if file.state == NO_FILE), None):
            fix = "restore the file, or leave it out with `exclude`"
            raise EtlError("this is a link to nothing, a pipe or a device", file=gone.place, fix=fix)
        if base_url and not all(is_shard(file.name) for file in files):
            files = [listed for file in files for listed in self._listed_in(file, base_url)]
        first_of = {file.location: file for file in reversed(files)}
        return sorted(_named_apart(list(first_of.values())), key=lambda file: file.name)

    def _files_of(self, entry: str, are_lists: bool) -> list[InputFile]:
        entry = unquote(entry[7:]) if entry.startswith("file://") else entry
        if not are_lists and file_types.COMPRESSED.sub("", entry).endswith(".paths"):
            fix = "set `base_url` to where they start, like https://data.commoncrawl.org"
            raise EtlError("this is a list of paths", file=entry, fix=fix)
        if self._is_immutable and is_web(entry):
            base, found = entry, {entry: IMMUTABLE}
        elif is_url(entry):
            from etl.sources.remote import expand_url

            base, found = expand_url(entry)
        else:
            base, found = expand_path(entry, self._root)
            found = {path: state for path, state in found.items() if not self._is_output(base, path)}
        if list(found) == [base]:
            return [InputFile(base, os.path.basename(_plain_path(base)), found[base], True)]

        skipped = len(base.rstrip("/")) + 1
        files = [
            InputFile(location, file_types.readable_name(location[skipped:]), state, False)
            for location, state in found.items()
        ]
        files = [file for file in files if not file_types.is_excluded(file.name, self._layout.exclude)]
        if self._choice and not are_lists and not glob.has_magic(entry):
            chosen, others = chosen_files(entry, files, self._choice)
            self.other_splits += [file.name for file in files if file in others]
            lost = (file.name for file in files if file not in chosen and file not in others)
            self.of_no_split += filter(may_be_data, lost)
            files = [file for file in files if file in chosen]
        if not (data := files if are_lists or file_types.is_paperwork(entry) else self._data_among(files)):
            seen = f" (found {', '.join(file.name for file in files[:5])})" if files else ""
            fix = "name the data files, or a folder or glob of them; a file that is named is always read"
            raise NoFilesError(f"no data file is there{seen}", file=entry, fix=fix)
        self.left_out += sorted({file.name for file in files} - {file.name for file in data})
        return data

    def _data_among(self, files: list[InputFile]) -> list[InputFile]:
        for format in (self._layout.format, None):
            chosen = [file for file in files if file_types.may_hold_data(file.name, format)]
            if format == "text" and chosen:
                return chosen
            beside = file_types.beside_data([file.name for file in chosen])
            if data := [file for file in chosen if file.name not in beside]:
                return data
        return []

    def _listed_in(self, listing: InputFile, base_url: str) -> list[InputFile]:
        from etl.formats.streams import Stream, decompressed
        from etl.formats.text import decode

        with listing.open() as file:
            lines = decode(decompressed(Stream(file, listing.place)).read())[0].split("\n")
        for number, line in enumerate(lines, 1):
            if ".." in line.strip().split("/") or is_url(line) or line.startswith("{") or "\0" in line:
                fix = "with `base_url`, `path` must name a file with one relative path on each line"
                cause = f"{excerpt(line)} is no path below `base_url`"
                raise EtlError(cause, file=listing.place, line=number, fix=fix)
        names = [line.strip().lstrip("/") for line in lines if line.strip()]
        names = [name for name in names if not file_types.is_excluded(name, self._layout.exclude)]
        base = (base_url if is_url(base_url) else os.path.abspath(self._root / base_url)).rstrip("/")

        def listed(name: str) -> InputFile | None:
            location = f"{base}/{quote(name, safe='/%=') if is_web(base) else name}"
            is_immutable = is_common_crawl(location) if self._is_immutable is None else self._is_immutable
            state: State | None = IMMUTABLE if is_immutable else state_of(location)
            if state is None and name in self._held:
                return None
            if state is None:
                fix = f"check `base_url`, or take the file off {listing.place}"
                raise EtlError("no such file", file=bare_address(location), fix=fix)
            return InputFile(location, name, state, True)

        # Its threads are daemons, so that a Ctrl-C need not wait for a rate limit to end.
        from multiprocessing.pool import ThreadPool

        with ThreadPool(_REQUESTS_AT_ONCE) as pool:
            return list(filter(None, pool.imap(listed, names, chunksize=16)))


def _plain_path(location: str) -> str:
    path = unquote(bare_address(location)) if is_web(location) else location
    return os.path.normpath("/" + file_types.readable_name(path).lstrip("/"))


def _named_apart(files: list[InputFile]) -> list[InputFile]:
    """Rename files that share a name to their paths from the folder that all files have in common."""
    uses = Counter(file.name for file in files)
    if len(uses) == len(files):
        return files
    paths = [_plain_path(file.location) for file in files]
    shared = os.path.commonpath(list(map(os.path.dirname, paths)))
    longer = [
        file._replace(name=os.path.relpath(path, shared)) for file, path in zip(files, paths, strict=True)
    ]
    renamed = [long if uses[file.name] > 1 else file for file, long in zip(files, longer, strict=True)]
    for named in (renamed, longer):
        if len({file.name for file in named}) == len(files):
            return named
    # Only their queries differ.
    return [long._replace(name=f"{digest(long.location)[:8]}/{long.name}") for long in longer]
