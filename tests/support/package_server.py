"""A conda channel and a pip index on loopback, which can be told to misbehave."""

import hashlib
import io
import json
import os
import tarfile
import threading
import zipfile
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class PackageServer:
    def __init__(self):
        self.files = {}
        self.faults = {}
        """From a part of a file's name to `cut`, `corrupt`, `stall`, or `busy` for one answer of 503."""
        self.downloads = Counter()
        self.authorization = None
        """The header that every request must have."""
        self.stalled, self.released = threading.Event(), threading.Event()
        self._records = defaultdict(dict)
        self._wheels = defaultdict(list)
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.packages = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        for subdir in ("noarch", "linux-64", "linux-aarch64"):
            self._publish(subdir)
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.released.set()
        self._http.shutdown()
        self._http.server_close()

    def add_conda(self, name, version, subdir, *, links=(), files=(), depends=(), build="0", build_number=0):
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w:bz2") as tar:
            for path, target in dict(links).items():
                member = tarfile.TarInfo(path)
                member.type, member.linkname = tarfile.SYMTYPE, str(target)
                tar.addfile(member)
            for path, content in dict(files).items():
                member = tarfile.TarInfo(path)
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
        content, filename = archive.getvalue(), f"{name}-{version}-{build}.tar.bz2"
        self.files[f"/conda/{subdir}/{filename}"] = content
        self._records[subdir][filename] = {
            "name": name,
            "version": version,
            "build": build,
            "build_number": build_number,
            "depends": list(depends),
            "subdir": subdir,
            "size": len(content),
            "sha256": hashlib.sha256(content).hexdigest(),
        }
        self._publish(subdir)
        return len(content)

    def add_wheel(self, name, version, *, files=(), requires=()):
        archive, stem = io.BytesIO(), f"{name.replace('-', '_')}-{version}"
        metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"]
        metadata += [f"Requires-Dist: {requirement}\n" for requirement in requires]
        with zipfile.ZipFile(archive, "w") as wheel:
            wheel.writestr(f"{stem}.dist-info/METADATA", "".join(metadata))
            wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
            for path, content in dict(files).items():
                wheel.writestr(path, content)
        path = f"/wheels/{stem}-py3-none-any.whl"
        self.files[path] = archive.getvalue()
        self._wheels[name].append(f'<a href="{path}#sha256={hashlib.sha256(self.files[path]).hexdigest()}">x</a>')
        self.files[f"/simple/{name}/"] = "".join(self._wheels[name]).encode()

    def _publish(self, subdir):
        repodata = {"info": {"subdir": subdir}, "packages": self._records[subdir], "packages.conda": {}}
        self.files[f"/conda/{subdir}/repodata.json"] = json.dumps(repodata).encode()


def point_at(server, cache, patch):
    patch.setenv("PTXWATCH_CACHE", str(cache))
    patch.setenv("PTXWATCH_CONDA_CHANNEL", f"{server.url}/conda")
    patch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
    patch.setenv("PIP_CONFIG_FILE", os.devnull)
    patch.setenv("no_proxy", "127.0.0.1")
    for name in ("PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_NO_INDEX", "PTXWATCH_NEWEST_TOOLKIT"):
        patch.delenv(name, raising=False)


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        packages = self.server.packages
        if packages.authorization and self.headers["Authorization"] != packages.authorization:
            return self.send_error(401)
        for part, fault in list(packages.faults.items()):
            if fault == "busy" and self.path.endswith(part):
                del packages.faults[part]
                return self.send_error(503)
        content = packages.files.get(self.path)
        self.send_response(404 if content is None else 200)
        self.send_header("Content-Type", "text/html" if self.path.endswith("/") else "application/octet-stream")
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        return content

    def do_GET(self):
        packages = self.server.packages
        if (content := self.do_HEAD()) is None:
            return
        packages.downloads[self.path.rpartition("/")[2]] += 1
        fault = next((fault for part, fault in packages.faults.items() if part in self.path), None)
        if fault == "corrupt":
            content = content[:-1] + bytes([content[-1] ^ 1])
        self.wfile.write(content[: len(content) // 2] if fault in ("cut", "stall") else content)
        if fault == "stall":
            packages.stalled.set()
            packages.released.wait()

    def log_message(self, *_):
        pass
