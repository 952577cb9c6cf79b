"""Keep what a release makes, so that tests can open it with every later commit.

    python tests/releases/freeze.py THAT_RELEASES_ETL EMPTY_FOLDER tests/releases/COMMIT.tar.xz

It also writes starters/releases/COMMIT.tar.xz, by which `etl upgrade` knows the unedited files.
The folder's path ends up in the store, so choose one that says nothing, like /srv/frozen.
"""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from random import Random

import duckdb

EDITS = {
    "udfs/shouting.py": '''from etl import udf


@udf
def capital_share(text: str) -> float:
    """The share of the characters that are capitals."""
    return sum(map(str.isupper, text)) / max(len(text), 1)
''',
    "macros/lengths.sql": "{% macro is_long() %}word_count >= {{ var('long_words') }}{% endmacro %}\n",
    "models/long_reads.sql": "select * from {{ ref('deduped') }} where {{ is_long() }} and language = 'en'\n",
    "models/long_reads.yml": """models:
  - name: long_reads
    config: {export: [jsonl, parquet], enabled: yes}
    expectations:
      - expect_table_row_count_to_be_between: {min_value: 10}
    columns:
      - name: text
        data_tests: [no_personal_data]
""",
    "seeds/mix_weights.csv": "source,weight\nweb,2\n",
    "seeds/blocked_urls.csv": "entry,kind\nhttps://web.example/3,\n",
}
REPLACEMENTS = [
    ("project.yml", "vars:\n", "vars:\n  long_words: 150\n  max_capital_share: 0.3\n"),
    ("project.yml", "languages: null", "languages: [en, de]"),
    ("project.yml", "splits: {}", "splits: {test: 0.1}"),
    ("project.yml", "measure_bias: false", "measure_bias: no"),
    ("models/filter/scored.sql", "    gopher.*,\n", "    gopher.*,\n    capital_share(text) as capitals,\n"),
    (
        "models/filter/filtered.sql",
        "  and top_4gram_char_share <= {{ threshold('max_top_4gram_char_share') }}\n",
        "  and capitals <= {{ threshold('max_capital_share') }}\n",
    ),
]


def page(name):
    random = Random(name)
    words = ("".join(random.choices("abcdefghiklmnoprstu", k=6)) for _ in range(120))
    return " ".join(f"{word} of the" if at % 20 == 19 else word for at, word in enumerate(words))


def crawl(month):
    names = (f"{month}{number}" for number in range(10))
    records = ({"id": name, "url": f"https://{name}.example/page", "text": page(name)} for name in names)
    return "".join(json.dumps(record) + "\n" for record in records)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def replace(root, name, old, new):
    text = (root / name).read_text()
    assert old in text, (name, old)
    (root / name).write_text(text.replace(old, new, 1))


def freeze(command, folder, archive):
    def etl(project, *arguments):
        subprocess.run([command, *map(str, arguments)], cwd=folder / project, check=True)

    folder.mkdir(parents=True, exist_ok=True)
    for name in ("standard", "edited", "months"):
        etl(".", "init", name)
    for name in ("web", "code", "multilingual", "chat"):
        etl(".", "init", name, "--recipe", name)
    write(folder / "edited", EDITS)
    for replacement in REPLACEMENTS:
        replace(folder / "edited", *replacement)

    exported = {}
    for name in ("standard", "edited", "web", "code", "multilingual", "chat"):
        etl(name, "build")
        with duckdb.connect(folder / name / "target/dev/warehouse.duckdb", read_only=True) as warehouse:
            exported[name] = [one for (one,) in warehouse.execute("select id from mixed").fetchall()]
        shutil.rmtree(folder / name / "target")
    write(folder, {"exported_ids.json": json.dumps(exported)})

    # January is pinned and its file is gone. One of its pages is purged, and another only taken down.
    months = folder / "months"
    replace(months, "project.yml", "corpus: tests/sample/corpus", "corpus: crawls")
    replace(months, "project.yml", "append_only: false", "append_only: true")
    replace(months, "project.yml", "vocab_size: 32768", "vocab_size: 400")
    write(months, {"crawls/jan/part-0.jsonl": crawl("jan") + "{cut short\n"})
    etl("months", "build")
    etl("months", "pin", "jan")
    shutil.rmtree(months / "crawls/jan")
    listed = "kind,entry\nurl,https://jan3.example/page\n"
    write(months, {"crawls/feb/part-0.jsonl": crawl("feb"), "seeds/takedowns.csv": listed})
    etl("months", "build")
    etl("months", "purge", "--yes")
    write(months, {"seeds/takedowns.csv": f"{listed}id,jan5\n"})
    etl("months", "build")
    etl("months", "export", "jan", folder / "pinned_export")

    pack(folder, archive, sorted(folder.iterdir()))
    pack_starters(folder, Path(archive).name)


def pack_starters(folder, name):
    starters = ("standard", "web", "code", "multilingual", "chat")
    files = (path for starter in starters for path in sorted((folder / starter).rglob("*")))
    kept = [path for path in files if path.suffix in (".sql", ".yml", ".csv") and "sample" not in path.parts]
    pack(folder, Path(__file__).parents[2] / "starters" / "releases" / name, kept)


def pack(folder, archive, paths):
    with tarfile.open(archive, "w:xz") as packed:
        for path in paths:
            name = path.relative_to(folder)
            packed.add(path, name, filter=lambda entry: entry.replace(uname="", gname="", deep=False))


if __name__ == "__main__":
    freeze(sys.argv[1], Path(sys.argv[2]).resolve(), sys.argv[3])
