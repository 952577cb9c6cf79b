"""`llm` against llama.cpp's server on loopback, with SmolLM2-135M-Instruct."""

import shutil
import socket
import subprocess
from contextlib import suppress

import pytest
import requests

from gguf_files import write_gguf
from model_files import need_transformer
from projects import documents, prose, wait_until

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    if not shutil.which("llama-server"):
        pytest.skip("llama.cpp's llama-server is not on the path")
    need_transformer(MODEL)
    write_gguf(MODEL, path := tmp_path_factory.mktemp("llama") / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        "llama-server",
        "-m",
        path,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "-c",
        "2048",
        "-np",
        "1",
        "-t",
        "1",
    ]

    def is_up():
        assert server.poll() is None
        with suppress(requests.ConnectionError):
            return requests.get(f"http://127.0.0.1:{port}/health").ok

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(is_up)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.fixture(autouse=True)
def endpoint(address, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_BASE_URL", address)
    monkeypatch.setenv("OPENAI_MODEL", "small")
    monkeypatch.setenv("ETL_LLM_CACHE", str(tmp_path / "answers.sqlite"))


def test_it_answers_and_an_answer_that_is_cut_short_is_null(project):
    ask = "llm('What is the capital of France?'"
    (row,) = project.show(f"""select {ask}) as whole, {ask}, null, '{{"max_tokens": 2}}') as cut""")
    assert "Paris" in row["whole"] and row["cut"] is None


def test_a_prompt_beyond_its_context_is_an_error_with_the_fix(project):
    said = project.run("show", "--inline", "select llm(repeat('word ', 3000))", expect=1).output
    assert "context" in said and "substr" in said


def test_even_a_tiny_model_keeps_to_the_schema_of_a_grade_and_a_topic(pipeline):
    pipeline.write({"data/a.jsonl": documents(*(prose(seed, sentences=5) for seed in range(3)))})
    settings = {"corpus": "data", "quality_rubric": "Does it teach?", "topics": ["law", "sport"]}
    pipeline.run("build", "-s", "+quality_grades", "+topic_choices", **settings)
    assert pipeline.column("select count(*) from quality_grades where grade between 0 and 5") == [3]
    assert pipeline.column("select count(*) from topic_choices where topic in ('law', 'sport')") == [3]
