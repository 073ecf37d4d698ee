import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from nights import contents, make_project, run


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path)


@pytest.fixture(scope="session")
def _undisturbed_run(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("undisturbed"))
    run(folder)
    return folder / "ptxwatch.db"


@pytest.fixture
def undisturbed(_undisturbed_run):
    """What one plain run of the project stores."""
    results, findings = contents(_undisturbed_run)
    assert ([row["status"] for row in results].count("ok"), len(results), len(findings)) == (2, 4, 1)
    return results, findings


@pytest.fixture
def built(project, _undisturbed_run):
    shutil.copy(_undisturbed_run, project)
    return project


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.last_path = self.path
        if self.server.status == 200:
            self.server.received.append(body)
        self.send_response(self.server.status)
        self.send_header("Location", self.path)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), _Receiver) as server:
        server.status, server.received, server.url = 200, [], f"http://127.0.0.1:{server.server_port}/s3cret"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
