"""Submitting to EMR. moto takes the requests and runs nothing, so a small server in front plays the job."""

import gzip
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import boto3
import pytest

from buckets import read
from clusters import on_target
from projects import SOURCE, documents, read_until, wait_until
from servers import serving

ROLE = "arn:aws:iam::123456789012:role/job"
NEW_CLUSTER = {
    "ReleaseLabel": "emr-spark-8.2.0",
    "ServiceRole": "service",
    "JobFlowRole": "instances",
    "Instances": {
        "MasterInstanceType": "m7g.xlarge",
        "SlaveInstanceType": "m7g.xlarge",
        "InstanceCount": 3,
        "KeepJobFlowAliveWhenNoSteps": True,
    },
}
MODELS = SOURCE | {
    "data/a.jsonl": documents("one", "two words"),
    ".env": "KEY=dummy-secret-key",
    "notes/private.txt": "not for the cluster",
    "udfs/loud.py": """
        import sys
        from etl import udf

        @udf
        def loud(text: str) -> str:
            return text.upper()

        @udf
        def origin(text: str) -> str:
            return sys.modules["duckdb"].__file__
    """,
    "models/louder.sql": """
        {{ config(materialized='external', export='jsonl') }}
        select loud(text) || '{{ env_var("ENDING") if execute }}{{ var("mark", "") }}' as text,
            origin(text) as origin
        from {{ ref('docs') }}
    """,
}


class Emr(BaseHTTPRequestHandler):
    """Passes requests on to moto, and changes the job's state in the answers."""

    def answer(self):
        server, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        name = self.headers.get("X-Amz-Target", "").rpartition(".")[2] or self.command
        server.requests.append((name, json.loads(body or "{}")))
        request = urllib.request.Request(
            server.moto + self.path, body or None, dict(self.headers), method=self.command
        )
        try:
            if name == "CancelSteps":  # moto lacks it
                status, content = 200, {}
            else:
                with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                    status, content = 200, json.loads(response.read() or "{}")
        except urllib.error.HTTPError as error:
            status, content = error.code, json.loads(error.read())
        if "jobRun" in content:
            content["jobRun"] |= {"state": server.state, "stateDetails": "the platform's reason"}
        for described in (content.get("application"), content.get("Cluster")):
            (described or {}).update(releaseLabel=server.release, ReleaseLabel=server.release)
        for step in [*content.get("Steps", []), *filter(None, [content.get("Step")])]:
            step["Status"] = {"State": server.state, "FailureDetails": {"Message": "the platform's reason"}}
        if "Cluster" in content and not server.sent("TerminateJobFlows"):
            content["Cluster"]["Status"]["State"] = "RUNNING"
        encoded = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *arguments):
        pass


@pytest.fixture
def emr(s3, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Emr) as server:
        server.moto, server.state, server.requests = os.environ["AWS_ENDPOINT_URL"], "RUNNING", []
        server.release = "emr-spark-8.2.0"
        server.sent = lambda name: [body for sent, body in server.requests if sent == name]
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        application = boto3.client("emr-serverless").create_application(
            releaseLabel="emr-7.12.0", type="SPARK"
        )
        server.ways = {
            "serverless": {"application_id": application["applicationId"], "execution_role_arn": ROLE},
            "cluster": {
                "cluster_id": boto3.client("emr").run_job_flow(Name="ours", **NEW_CLUSTER)["JobFlowId"]
            },
            "temporary": {"new_cluster": NEW_CLUSTER},
        }
        for service in ("EMR", "EMR_SERVERLESS"):
            monkeypatch.setenv(f"AWS_ENDPOINT_URL_{service}", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def configure(project, way, **more):
    """Without a way of its own, `environment` spares each test the packing."""
    section = {"staging": "s3://corpus/emr", "environment": "s3://corpus/own.tar.gz", **way}
    profile = {
        "type": "emr",
        "store": "s3://corpus/store",
        "export": "s3://corpus/out",
        "emr": section,
        **more,
    }
    return project.write(MODELS | {"profiles/emr.yml": json.dumps(profile)})


def replay(s3, job, folder):
    """Do what EMR Serverless does with a job, with a Python that has none of the libraries."""
    import pyspark

    words = job["sparkSubmitParameters"].split()
    conf = dict(word.split("=", 1) for word in words if word != "--conf")
    url, name = conf.pop("spark.archives").split("#")
    folder.mkdir(exist_ok=True)
    if not (folder / name).exists():
        with tarfile.open(fileobj=io.BytesIO(read(s3, url))) as archive:
            archive.extractall(folder / name, filter="data")
    (folder / "entry.py").write_bytes(read(s3, job["entryPoint"]))
    driver = {key.rpartition(".")[2]: value for key, value in conf.items() if ".driverEnv." in key}
    home = Path(pyspark.__file__).parent
    path = os.pathsep.join([f"{sys.base_prefix}/bin", os.environ["PATH"]])
    environment = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "ENDING")}
    environment |= driver | {"SPARK_HOME": str(home), "PATH": path, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = [f"--conf={key}={value}" for key, value in (conf | {"spark.ui.enabled": "false"}).items()]
    command = [
        home / "bin/spark-submit",
        "--master",
        "local[2]",
        *settings,
        "entry.py",
        *job["entryPointArguments"],
    ]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.spark
def test_the_submitted_job_runs_under_spark_submit(project, s3, emr, start, tmp_path, monkeypatch):
    here = {"python": "{}.{}".format(*sys.version_info), "architecture": os.uname().machine}
    if sys.platform != "linux":
        pytest.skip("the packed environment is for Linux")
    monkeypatch.setenv("ENDING", "!")
    configure(project, emr.ways["serverless"] | here | {"environment": None})

    def build(number, state):
        emr.state = "RUNNING"
        client = start(project, "--target", "emr", "--vars", "{mark: '?'}")
        wait_until(lambda: len(emr.sent("POST")) > number or client.poll() is not None)
        assert client.poll() is None, client.communicate()[0]
        job = emr.sent("POST")[number]["jobDriver"]["sparkSubmit"]
        driver = replay(s3, job, tmp_path / "driver")
        emr.state = state
        said = client.communicate()[0]
        assert driver.returncode == client.returncode == (state == "FAILED"), driver.stdout + said
        return job, said

    job, said = build(0, "SUCCESS")
    assert "is RUNNING" in said and "OK created sql external model main.louder" in said
    assert on_target(project, "emr").having("success") == {"docs", "louder"}
    rows = project.show("from louder", "--target", "emr")
    assert [row["text"] for row in rows] == ["ONE!?", "TWO WORDS!?"]
    assert rows[0]["origin"].startswith(str(tmp_path / "driver" / "environment"))
    (file,) = json.loads(read(s3, "out/louder/manifest.json"))["files"]
    assert list(map(json.loads, read(s3, file["url"]).splitlines())) == rows

    packed = gzip.decompress(read(s3, job["entryPointArguments"][0] + "/project.tar.gz"))
    assert b"two words" in packed and b"not for the cluster" not in packed
    listed = s3.list_objects_v2(Bucket="corpus")["Contents"]
    stored = [read(s3, entry["Key"]) for entry in listed if "environments" not in entry["Key"]]
    assert not any(b"dummy-secret-key" in content for content in [packed, said.encode(), *stored])

    project.edit("udfs/loud.py", "text.upper()", "text.shout()")
    _, said = build(1, "FAILED")
    assert "udfs/loud.py:6: the UDF `loud` raised AttributeError" in said and "Packing" not in said
    assert on_target(project, "emr").having("error") == {"louder"}
    shutil.rmtree(tmp_path / "driver")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("way", "starting", "stopping"),
    [
        ("serverless", "POST", "DELETE"),
        ("cluster", "AddJobFlowSteps", "CancelSteps"),
        ("temporary", "RunJobFlow", "TerminateJobFlows"),
    ],
)
def test_dry_run_failure_and_ctrl_c(project, s3, emr, start, way, starting, stopping):
    configure(
        project,
        emr.ways[way],
        conf={"spark.executor.memory": "8g", "spark.driver.extraJavaOptions": "-Da -Db"},
    )
    *uploads, planned = json.loads(project.run("build", "--target", "emr", "--dry-run").stdout)
    assert len(uploads) == 3 and emr.requests == [] and "Contents" not in s3.list_objects_v2(Bucket="corpus")
    assert "spark.executor.memory=8g" in str(planned) and "-Da -Db" in str(planned)

    client = start(project, "--target", "emr")
    read_until(client, "is RUNNING")
    assert emr.sent(starting)[0].keys() == planned["request"].keys() - {"applicationId"}
    assert not emr.sent(stopping)
    client.send_signal(signal.SIGINT)
    assert "Cancelling" in client.communicate()[0] and client.returncode == 130
    assert len(emr.sent(stopping)) == 1

    emr.requests.clear()
    client = start(project, "--target", "emr")
    job_id = next(line for line in client.stdout if "Submitted" in line).split()[2]
    logs = f"emr/logs/applications/{emr.ways['serverless']['application_id']}/jobs/{job_id}"
    s3.put_object(
        Bucket="corpus", Key=f"{logs}/SPARK_DRIVER/stdout.gz", Body=gzip.compress(b"ImportError: etl")
    )
    emr.state = "FAILED"
    said = client.communicate()[0]
    assert client.returncode == 1 and "ended as FAILED. the platform's reason" in said
    assert ("ImportError: etl" in said) == (way == "serverless")
    assert len(emr.sent("TerminateJobFlows")) == (way == "temporary")
    if way == "temporary":
        (request,) = emr.sent("RunJobFlow")
        assert request["Instances"]["KeepJobFlowAliveWhenNoSteps"] is False
        assert request["Steps"][0]["ActionOnFailure"] == "TERMINATE_CLUSTER"
    assert boto3.client("iam").list_roles()["Roles"] == []


@pytest.mark.parametrize(
    ("way", "more", "words"),
    [
        ({}, {}, "set exactly one of"),
        ({"cluster_id": "j-1"}, {"store": "here"}, "must be on S3"),
        (
            {"cluster_id": "j-1"},
            {"conf": {"spark.hadoop.fs.s3a.secret.key": "dummy-secret-key"}},
            "looks like a credential",
        ),
        ({"cluster_id": "j-1"}, {"vars": {"corpus": "/etc/hostname"}}, "is not there for the cluster"),
        (
            {"cluster_id": "j-1"},
            {"vars": {"corpus": "https://me:dummy-secret-key@127.0.0.1/a"}},
            "may hold a credential",
        ),
        (
            {"cluster_id": "j-1"},
            {"conf": {"spark.executorEnv.HUB": "{{ env_var('AWS_SECRET_ACCESS_KEY') }}"}},
            "looks like a credential",
        ),
        ({"cluster_id": "j-1"}, {"vars": {"api_key": "k"}}, "looks like a credential"),
        ({"cluster_id": "j-1"}, {"conf": {f"spark.x{n}": "a" * 999 for n in range(11)}}, "AWS allows 10,240"),
        ({"cluster_id": "j-YOUR_CLUSTER"}, {}, "is not filled in"),
        ({"new_cluster": NEW_CLUSTER | {"ReleaseLabel": "emr-7.12.0"}}, {}, "older than 4.1"),
        ({"new_cluster": NEW_CLUSTER | {"Instance": 3}}, {}, 'Unknown parameter in input: "Instance"'),
    ],
)
def test_a_wrong_profile_sends_nothing(reader, s3, way, more, words):
    configure(reader, way, **more).source()
    said = reader.run("build", "--target", "emr", expect=2).output
    assert words in said and "dummy-secret-key" not in said
    assert "Contents" not in s3.list_objects_v2(Bucket="corpus")


@pytest.mark.parametrize("way", ["serverless", "cluster"])
def test_an_old_release_is_refused_before_any_upload(project, s3, emr, way):
    emr.release = "emr-7.12.0"
    said = configure(project, emr.ways[way]).run("build", "--target", "emr", expect=2).output
    assert "the Spark of emr-7.12.0 is older than 4.1" in said
    assert "Contents" not in s3.list_objects_v2(Bucket="corpus")


def test_a_udfs_variable_goes_to_the_executors_unless_it_is_secret(project, s3):
    configure(project, {"cluster_id": "j-1"})
    project.edit("udfs/loud.py", "@udf\ndef loud", '@udf(env=["VOLUME", "API_TOKEN"])\ndef loud')
    arguments = ("build", "--target", "emr", "--dry-run")
    said = project.run(*arguments, env={"VOLUME": "11"}).stdout
    assert "spark.executorEnv.VOLUME=11" in said and "spark.driver.memoryOverhead=" in said
    said = project.run(*arguments, env={"API_TOKEN": "dummy-token"}, expect=2).output
    assert "API_TOKEN looks like a credential" in said and "dummy-token" not in said


def test_a_data_set_that_needs_a_login_is_refused(reader, s3, tmp_path):
    configure(reader, {"cluster_id": "j-1"}).source(path="hf://datasets/owner/set@main/data/*.jsonl")
    arguments = ("build", "--target", "emr", "--dry-run")
    with serving() as hub:
        login = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "hub"), "HF_TOKEN": "dummy-token"}
        login["no_proxy"] = "127.0.0.1"
        assert "dummy-token" not in reader.run(*arguments, env=login).output
        hub.is_gated = True
        assert "needs a login to the hub" in reader.run(*arguments, env=login, expect=2).output


@pytest.mark.slow
def test_the_shipped_profile_has_a_dry_run(pipeline, s3):
    requests = json.loads(pipeline.run("build", "--target", "emr", "--dry-run").stdout)
    assert [request["operation"] for request in requests] == [*["upload_file"] * 4, "start_job_run"]
    assert "Would build cleaned" in pipeline.run("build", "--dry-run").output
