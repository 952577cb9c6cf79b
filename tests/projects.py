"""Drive projects as a user does: through files and the command line."""

import json
import os
import subprocess
import sys
import textwrap
import time
from importlib.util import find_spec
from pathlib import Path
from random import Random

import duckdb
import pytest

from etl.fake import texts
from launcher import launch

REPOSITORY = Path(__file__).resolve().parents[1]
EMBEDDER = "Xenova/all-MiniLM-L6-v2"
SOURCE = {
    "models/sources.yml": "sources: [{name: raw, tables: [{name: corpus, path: data}]}]",
    "models/docs.sql": "select * from {{ source('raw', 'corpus') }}",
}


def etl_command(prelude=None):
    """`prelude` is Python to run first in the command's process."""
    entry = ["-c", f"{prelude}\nimport etl.commands.main as etl; etl.main()"] if prelude else ["-m", "etl"]
    return [sys.executable, *entry]


def run_etl(*arguments, cwd, expect=0, env=None, prelude=None):
    """Python starts afresh for a `prelude`, an empty `env`, or an `env` that is read as modules load."""
    is_fresh = prelude or env == {} or any(name.startswith(("PYTHON", "XDG_")) for name in env or ())
    environment = os.environ | (env or {})
    if sys.platform == "linux" and not is_fresh:
        done = launch(list(map(str, arguments)), cwd, environment)
    else:
        command = [*etl_command(prelude), *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    done.output = done.stdout + done.stderr
    assert done.returncode == expect, f"exit code {done.returncode}\n{done.output}"
    assert "--debug" in arguments or "Traceback" not in done.output, done.output
    assert "Error: unexpected" not in done.output, done.output
    return done


def shared_file(name):
    path = REPOSITORY.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"../shared/data/{name} is absent")
    return path


def need_torch(package="torch"):
    if not find_spec(package):
        pytest.skip(f"{package} is not installed; `make test-models` has torch and transformers")
    return sys.executable


def tokenizer_in(path):
    """With either generation of the library."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(path))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def need_embedder():
    from huggingface_hub import hf_hub_download

    try:
        for name in ("onnx/model.onnx", "tokenizer.json"):
            hf_hub_download(EMBEDDER, name)
    except OSError as error:
        pytest.skip(f"{EMBEDDER} cannot be downloaded: {error}")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return found


def read_until(build, text):
    assert any(text in line for line in build.stdout), f"the build ended without saying `{text}`"


def prose(seed, language="en", sentences=15):
    return texts.prose(Random(seed), language, sentences)


def words(seed, count):
    """Words that no other seed gives."""
    random = Random(seed)
    return [f"w{random.randrange(10**9)}" for _ in range(count)]


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def documents(*texts):
    return jsonl({"id": str(number), "text": text} for number, text in enumerate(texts))


UNFILTERED = {"models/filter/filtered.sql": "select * from {{ ref('scored') }}"}


class Project:
    def __init__(self, root):
        self.root = root
        self.target = root / "target" / "dev"

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(
                content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
            )
        return self

    def edit(self, name, old, new):
        path = self.root / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def run(self, *arguments, expect=0, env=None, prelude=None, **variables):
        flags = ["--vars", json.dumps(variables, default=str)] if variables else []
        return run_etl(*arguments, *flags, cwd=self.root, expect=expect, env=env, prelude=prelude)

    def results(self):
        found = json.loads((self.target / "run_results.json").read_text())["results"]
        return {result["unique_id"].split(".", 2)[2]: result for result in found}

    def having(self, status, kind="model"):
        results = self.results().items()
        return {
            name for name, one in results if one["status"] == status and one["unique_id"].startswith(kind)
        }

    def rebuilt_by(self, *arguments, **variables):
        self.run("build", *arguments, **variables)
        return self.having("success")

    def query(self, sql):
        with duckdb.connect(self.target / "warehouse.duckdb", read_only=True) as warehouse:
            return warehouse.execute(sql).fetchall()

    def column(self, sql):
        return [row[0] for row in self.query(sql)]

    def show(self, sql, *arguments):
        return json.loads(
            self.run("show", "--inline", sql, "--output", "json", "--limit", -1, *arguments).stdout
        )["show"]

    def exported(self, model):
        files = sorted((self.target / "export" / model).glob("*.jsonl"))
        return [json.loads(line) for path in files for line in path.read_bytes().splitlines()]


class Reader(Project):
    """One source on the folder `data`, shown as the models `docs` and `rejected`."""

    def __init__(self, root):
        super().__init__(root)
        rejected = "{{ config(allow_empty=true) }} from {{ source('raw', 'corpus').rejected }}"
        docs = "{{ config(export='jsonl') }} from {{ source('raw', 'corpus') }}"
        self.write({"models/docs.sql": docs, "models/rejected.sql": rejected}).source()

    def source(self, **settings):
        table = {"name": "corpus", "path": "{{ var('corpus', 'data') }}", **settings}
        return self.write(
            {"models/sources.yml": json.dumps({"sources": [{"name": "raw", "tables": [table]}]})}
        )

    def read(self, files=None, *flags, expect=0, env=None, **settings):
        """What a build says of these files in `data`."""
        self.write({f"data/{name}": content for name, content in (files or {}).items()}).source(**settings)
        return self.run("build", *flags, expect=expect, env=env).output

    def texts(self):
        return self.column("select text from docs")

    def by_file(self, columns="text"):
        found = {}
        for file, *values in self.query(f"select file, {columns} from docs"):
            found.setdefault(file, []).append(tuple(values) if len(values) > 1 else values[0])
        return found
