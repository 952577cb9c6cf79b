"""Tell a file's type from its name, and whether it may hold data. detect.py has the last word."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

RECORD_FORMATS = ("jsonl", "json", "csv", "tsv", "parquet", "arrow")
WHOLE_FILE_FORMATS = ("text", "html", "pdf", "docx")
FORMATS = (*RECORD_FORMATS, "warc", *WHOLE_FILE_FORMATS)
# Not a format of files: it says that a source's records are no documents.
PLAIN_TABLE = "table"
# A plain table with the one column `entry`, from files with an entry on each line and no header.
LIST = "list"

_EXTENSIONS = {
    "jsonl": "jsonl ndjson jsonlines",
    "json": "json",
    "csv": "csv",
    "tsv": "tsv tab",
    "parquet": "parquet pq",
    "arrow": "arrow arrows feather ipc",
    "warc": "warc wet",
    "text": "txt text",
    "markup": "md markdown mdx rst adoc org tex",
    "html": "html htm xhtml",
    "pdf": "pdf",
    "docx": "docx",
    "archive": "tar tgz tbz2 txz zip",
    "code": """
        asm bash bat c cc cfg clj cmake cpp cs css cu cxx dart el erl ex exs f90 go gradle groovy h hpp hs ini
        ipynb java jl js jsx kt lean lisp lua m mjs ml nim php pl pm proto ps1 py pyi pyx r rb rs s scala scss
        sh sol sql svelte swift tcl tf toml ts tsx v vb vue xml yaml yml zig zsh
    """,
    # Not a corpus, though some of it is text or a zip file.
    "other": """
        aria2 bak cdx cdxj crc crdownload epub idx incomplete jar lock md5 npz odp ods odt part partial pptx
        pt pth rtf sha1 sha256 sha512 svg swp tmp whl xlsx
        7z avi bin bmp class db dll doc duckdb exe flac gif ico jpeg jpg mov mp3 mp4 npy o ogg pkl png pyc rar
        safetensors so sqlite tif tiff ttf wav webm webp woff woff2 xls
    """,
}
_TYPES = {extension: kind for kind, extensions in _EXTENSIONS.items() for extension in extensions.split()}
_READ_BY = {
    "jsonl": {"jsonl", "json"},
    "json": {"jsonl", "json"},
    "csv": {"csv", "tsv"},
    "tsv": {"csv", "tsv"},
    PLAIN_TABLE: set(RECORD_FORMATS),
    LIST: {"text", "csv", "tsv"},
    "text": {"text", "markup", "code", "html", "json", "jsonl", "csv", "tsv"},
}
COMPRESSED = re.compile(r"\.(gz|gzip|zst|zstd|bz2|xz)$", re.IGNORECASE)
_PAPERWORK = re.compile(r"(readme|licen[cs]es?|copying|notice|citation|changelog)(\.\w+)?", re.IGNORECASE)
# What is left over from fetching or preparing data.
_LEFTOVER = re.compile(
    r"(?i)wget-log(\.\d+)?|(nohup|slurm-\d+)\.out|(requirements|urls|links|log)\.txt"
    r"|.*\.(err|sh|bash|zsh|bat|ps1|sbatch)|makefile|dockerfile"
)
_SETTINGS = re.compile(r"(?i).*\.(ipynb|ya?ml|toml|cfg|ini)")
# These are leftovers too if their names say so, or if a README shows that the folder is a published data set.
_PROGRAM_OR_LOG = re.compile(r"(?i).*\.(py|r|sql|js|pl|rb|out|log(\.\d+)?)")
_PREPARING = re.compile(
    r"(?i)load|fetch|get|crawl|scrap|prep|process|conver|extract|clean|split|make|build|data|run|err|debug"
)
# More scripts or notes than this are a corpus of their own.
_FEW = 5
# Formats that may hold a corpus, but that cannot be read, and downloads that have not ended.
_UNREADABLE = re.compile(
    r".*\.(7z|rar|lz4|br|xlsx?|od[stp]|doc|rtf|pptx|epub|db|sqlite|duckdb|pkl|pickle|avro|orc|h5|hdf5"
    r"|np[yz]|aria2|crdownload|incomplete|part|partial|jsonl?\.(tmp|bak))",
    re.IGNORECASE,
)
# What our exports, Hugging Face, Spark, editors and checksum tools leave beside data.
_BOOKKEEPING = re.compile(
    r"(dataset_infos?|dataset_dict|state)\.json|cache-[0-9a-f]+(_\d+_of_\d+)?\.arrow|~\$.*|.*~"
    r"|_manifest\.json|_card\.md"
    r"|_(SUCCESS|(common_)?metadata|(started|committed)_\d+)|(?i:(md5|sha\d+|check)sums?(\.txt)?|desktop\.ini)"
)
# An export's provenance is Parquet under a name that neither `**/*.parquet` nor `datasets` takes for data.
PROVENANCE_FOLDER = "_provenance"
_PROVENANCE = re.compile(rf"(.*/)?{PROVENANCE_FOLDER}/[^/]+\.pq")


def provenance_name(export_file: str) -> str:
    return f"{PROVENANCE_FOLDER}/{export_file.replace('.', '-')}.pq"


def type_of(name: str) -> str | None:
    base = COMPRESSED.sub("", name.rpartition("/")[2]).lower()
    if base in ("makefile", "dockerfile"):
        return "code"
    return _TYPES.get(base.rpartition(".")[2]) if "." in base else None


def readable_name(name: str) -> str:
    """Escape the bytes of a name that are not UTF-8, so that it can be stored."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def is_hidden(name: str) -> bool:
    return any(part.startswith(".") for part in name.split("/"))


def is_excluded(name: str, patterns: Sequence[str]) -> bool:
    """Return whether a pattern matches the whole path, or any run of its components."""
    return any(fnmatchcase(f"/{name}/", f"*/{pattern.strip('/')}/*") for pattern in patterns)


def may_hold_data(name: str, format: str | None) -> bool:
    kind = type_of(name)
    if kind == "other" or _BOOKKEEPING.fullmatch(name.rpartition("/")[2]) or _PROVENANCE.fullmatch(name):
        return False
    return format is None or kind in (None, "archive") or kind in _READ_BY.get(format, {format})


def is_paperwork(name: str) -> bool:
    is_prose = type_of(name) in (None, "text", "markup")
    return is_prose and bool(_PAPERWORK.fullmatch(name.rpartition("/")[2]))


def may_be_beside_data(name: str) -> bool:
    base = name.rpartition("/")[2]
    return is_paperwork(name) or any(one.fullmatch(base) for one in (_LEFTOVER, _SETTINGS, _PROGRAM_OR_LOG))


def beside_data(names: Sequence[str]) -> set[str]:
    """Return the READMEs, scripts and logs to leave out. Beside documents, they are documents too."""
    bases = {name: name.rpartition("/")[2] for name in names if may_be_beside_data(name)}
    paperwork = set(filter(is_paperwork, bases))
    leftovers = {name for name, base in bases.items() if _LEFTOVER.fullmatch(base)}
    unsure = bases.keys() - paperwork - leftovers
    preparing = {name for name in unsure if _PREPARING.search(bases[name])}
    likely = unsure if paperwork else preparing | {name for name in unsure if _SETTINGS.fullmatch(name)}
    others = (leftovers if len(leftovers) <= 4 * _FEW else set()) | (likely if len(likely) <= _FEW else set())
    if not (rest := [type_of(name) for name in names if name not in others and name not in paperwork]):
        return set() if others else paperwork
    if 2 * (documents := sum(kind in (*WHOLE_FILE_FORMATS, "markup", "code") for kind in rest)) <= len(rest):
        return others | paperwork
    # A few notes do not make it a folder of documents, as code would.
    has_data = "code" not in rest and set(rest) & set(RECORD_FORMATS) and documents <= _FEW
    return others & (leftovers | preparing) if has_data else set()


def names_records(name: str) -> bool:
    """Return whether a name has a record format before an unknown suffix, as `a.jsonl.lz4` does."""
    return type_of(name) is None and type_of(name.rpartition(".")[0]) in (*RECORD_FORMATS, "warc")


def may_be_unread_data(name: str) -> bool:
    return bool(_UNREADABLE.fullmatch(name)) or (
        type_of(name) in (*RECORD_FORMATS, "warc") and may_hold_data(name, None)
    )
