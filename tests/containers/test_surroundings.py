"""Machines as people have them: a shared cache, few descriptors, Docker's own settings, an engine that breaks off."""

import hashlib
import json
import socketserver
import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler

import pytest
from file_modes import run_bound_by_modes
from ptxwatch.common.errors import WorkError
from ptxwatch.containers.engine import Engine


class _BreaksOff(BaseHTTPRequestHandler):
    """An engine with no images, which dies in the middle of a pull or a build."""

    def do_GET(self):
        self.send_response(404 if "/images/" in self.path else 200)
        self.end_headers()
        self.wfile.write(b'{"ApiVersion": "1.41", "message": ""}')

    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n")

    def log_message(self, *_):
        pass


@pytest.fixture
def settings(tmp_path, monkeypatch):
    """The path of Docker's config.json, with DOCKER_HOST at an engine that breaks off."""
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/d.sock")
    (tmp_path / "config.json").write_text("{}")
    with socketserver.UnixStreamServer(f"{tmp_path}/d.sock", _BreaksOff) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield tmp_path / "config.json"
        server.shutdown()


def test_a_pull_that_breaks_off_is_a_plain_error(settings):
    with closing(Engine()) as engine, pytest.raises(WorkError, match="image some:1 could not be had"):
        engine.image("some:1", print)


# The SDK warns, and leaves its build context open.
@pytest.mark.filterwarnings("ignore:docker-credential-absent", "ignore::ResourceWarning")
@pytest.mark.parametrize("get", [lambda engine: engine.base_image(print), lambda engine: engine.image("a:1", print)])
def test_a_credential_helper_that_is_not_on_the_path_is_named(settings, get):
    settings.write_text('{"credsStore": "absent"}')
    with closing(Engine()) as engine, pytest.raises(WorkError, match="docker-credential-absent"):
        get(engine)


def test_the_current_context_is_used_and_named(settings, tmp_path, monkeypatch):
    address = f"unix://{tmp_path}/d.sock"
    folder = tmp_path / "contexts" / "meta" / hashlib.sha256(b"rootless").hexdigest()
    folder.mkdir(parents=True)
    context = {"Name": "rootless", "Metadata": {}, "Endpoints": {"docker": {"Host": address, "SkipTLSVerify": False}}}
    (folder / "meta.json").write_text(json.dumps(context))
    settings.write_text('{"currentContext": "rootless"}')
    monkeypatch.delenv("DOCKER_CONTEXT", raising=False)
    monkeypatch.delenv("DOCKER_HOST")
    # Should the context be passed over, the default socket is still this test's own.
    monkeypatch.setattr("docker.utils.utils.DEFAULT_UNIX_SOCKET", f"http+unix://{tmp_path}/none.sock")
    monkeypatch.setattr("docker.context.config.DEFAULT_UNIX_SOCKET", f"http+unix://{tmp_path}/none.sock")
    with closing(Engine()) as engine:
        assert engine.address == address


def test_another_users_scratch_folder_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("PTXWATCH_CACHE", str(tmp_path))
    theirs = tmp_path / "scratch" / "ptxwatch-0123456789ab"
    theirs.mkdir(mode=0, parents=True)
    run_bound_by_modes("from ptxwatch.containers.scratch import Scratch; Scratch().remove()", tmp_path)
    assert theirs.exists()
    theirs.rmdir()


def test_jobs_are_not_bound_by_the_soft_limit_on_open_files(tmp_path):
    program = """
import resource
from concurrent.futures import ThreadPoolExecutor
from ptxwatch.containers.host import HostRunner
from ptxwatch.containers.runner import Command
resource.setrlimit(resource.RLIMIT_NOFILE, (16, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
runner = HostRunner()
with ThreadPoolExecutor(8) as threads:
    print(sum(each.succeeded for each in threads.map(runner.run, [Command(("/bin/sleep", "0.3"), runner.scratch)] * 8)))
runner.close()
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "8\n"
