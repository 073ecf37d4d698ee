"""A real Dask scheduler and workers on loopback, each a process with a folder of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

from engines import wait_until
from ptxwatch.collector.build.progress import Progress
from ptxwatch.common.locations import cache_folder

DASK = str(Path(sys.executable).with_name("dask"))
# Even with no dashboard, each process serves its health over HTTP, by default to every interface.
ON_LOOPBACK = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")
# Dask's measuring of itself costs more than these tests' compiles.
_THRIFTY = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "10s",
    "OPENBLAS_NUM_THREADS": "1",
}


class Cluster:
    def __init__(self, folder, *options):
        folder.mkdir(exist_ok=True)
        self.folder, self.file, self._processes = folder, folder / "scheduler.json", []
        self.scheduler = self._start("scheduler", ["scheduler", "--port=0", *options], {})

    @property
    def address(self):
        wait_until(lambda: self.file.exists() and self.file.read_text().endswith("}"))
        return json.loads(self.file.read_text())["address"]

    def cache(self, name, with_toolkits=False):
        cache = self.folder / name / "cache"
        cache.mkdir(parents=True)
        for part in ("toolkits", "shared", "catalogue") if with_toolkits else ():
            (cache / part).symlink_to(cache_folder() / part)
        return cache

    def add_worker(self, cache, *options, threads=1, env=None):
        arguments = ["worker", "--no-nanny", f"--nthreads={threads}", "--memory-limit=0", *options]
        return self._start(cache.parent.name, arguments, {"PTXWATCH_CACHE": str(cache), **(env or {})})

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()

    def _start(self, name, arguments, env):
        home = self.folder / name
        home.mkdir(exist_ok=True)
        command = [DASK, *arguments, *ON_LOOPBACK, f"--scheduler-file={self.file}"]
        env = os.environ | _THRIFTY | {"DASK_TEMPORARY_DIRECTORY": str(home)} | env
        with (home / "log").open("ab") as log:
            self._processes.append(subprocess.Popen(command, cwd=home, env=env, stdout=log, stderr=log))
        return self._processes[-1]


class Watcher(Progress):
    """Keeps the notices, and acts when a given number of builds is done or a notice begins with given words."""

    def __init__(self, actions=()):
        self.notices, self._actions = [], dict(actions)

    def notice(self, text):
        self.notices.append(text)
        for words in [words for words in self._actions if isinstance(words, str) and text.startswith(words)]:
            self._actions.pop(words)()

    def building(self, done, total):
        self._actions.pop(done, lambda: None)()

    def count(self, words):
        return sum(words in notice for notice in self.notices)


def processes_in(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        try:
            found += [link.parent.name] * link.readlink().is_relative_to(folder)
        except OSError:
            continue
    return found


def scratch_in(cache):
    return list(cache.glob("scratch/*/"))
