"""An OpenAI-compatible server on loopback."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "dummy-key-that-must-not-be-kept"


def instance_of(schema):
    kind = schema.get("type", "enum")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        return {name: instance_of(field) for name, field in schema["properties"].items()}
    if kind == "array":
        return [instance_of(schema["items"])]
    return schema["enum"][-1] if kind == "enum" else {"string": "x", "integer": 4, "boolean": True}[kind]


class Handler(BaseHTTPRequestHandler):
    """It fills in a schema, or else shouts the end of the prompt."""

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(request | {"at": time.monotonic(), "key": self.headers["Authorization"]})
            server.open += 1
            server.most_open = max(server.open, server.most_open)
            scripted = server.script.pop(0) if server.script else None
        time.sleep(server.delay)
        asked = next(one for one in request["messages"] if one["role"] == "user")
        prompt, _, schema = asked["content"].partition("Its JSON Schema: ")
        content = json.dumps(instance_of(json.loads(schema))) if schema else prompt[-30:].upper()
        status, content = (scripted, None) if isinstance(scripted, int) else (200, content)
        content = scripted if isinstance(scripted, str) else content
        reply = {"choices": [{"message": {"content": content}}]} if content else {"error": f"not for {KEY}"}
        if callable(scripted := scripted or server.always):
            status, reply = scripted(request) or (status, reply)
        with server.lock:
            server.open -= 1
        self.send_response(status)
        self.send_header("Retry-After", "2")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


def saying(content, ending="stop", **more):
    """For `script`, or to be returned by `always`: a status and a whole reply."""
    return 200, {"choices": [{"message": {"content": content}, "finish_reason": ending}], **more}


@contextmanager
def answering(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as made:
        vars(made).update(
            lock=threading.Lock(), requests=[], script=[], open=0, most_open=0, delay=0, always=None
        )
        threading.Thread(target=made.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{made.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("OPENAI_MODEL", "small")
        monkeypatch.setenv("ETL_LLM_CACHE", str(tmp_path / "answers.sqlite"))
        yield made
        made.shutdown()
