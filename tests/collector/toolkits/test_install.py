import dataclasses
import json
import resource
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from ptxwatch.collector.toolkits import download_size, installed, obtain, resolve
from ptxwatch.collector.toolkits.unusable import forget
from ptxwatch.common.errors import InputError, WorkError

CONDA_PACKAGE = "cuda-nvrtc-11.2.152-0.tar.bz2"
WHEEL = "nvidia_cuda_nvrtc_cu11-11.2.152-py3-none-any.whl"


def start(*arguments, **options):
    command = [sys.executable, "-c", "from ptxwatch.cli.main import main; main()", "toolkits", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def ptxwatch(*arguments, **options):
    process = start(*arguments, **options)
    output, notices = process.communicate()
    return process.returncode, output, notices


def only_from(source):
    (wanted,) = resolve(["11.2"])
    return dataclasses.replace(wanted, offers=tuple(offer for offer in wanted.offers if offer.source == source))


def leftovers(cache):
    return [path.name for path in cache.glob("toolkits/*") if path.suffix != ".lock"]


def test_processes_and_threads_share_one_install_which_then_works_offline(server, cache, build, monkeypatch):
    (wanted,) = resolve(["11.2"])
    processes = [start("install", "11.2") for _ in range(2)]
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(obtain, [wanted, wanted])
    assert [process.communicate()[1].splitlines()[-1] for process in processes] == ["Ready: NVRTC 11.2.152"] * 2
    assert server.downloads[CONDA_PACKAGE] == 1
    assert [first] == [second] == installed()
    assert first.parts == {"cuda-nvrtc": "11.2.152"}
    assert not list(cache.rglob("libcufft.so"))
    assert download_size([wanted]) == 0

    # The cache is carried to a machine whose sources are dead and were never listed.
    moved = cache.rename(cache.with_name("moved"))
    monkeypatch.setenv("PTXWATCH_CACHE", str(moved))
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        for name in ("PTXWATCH_CONDA_CHANNEL", "PIP_INDEX_URL"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{unanswered.getsockname()[1]}/dead")
        here, absent = resolve(["11.2", "12.9"])
    assert "Used" in build(obtain(here), "__global__ void k() {}")[0].output
    with pytest.raises(WorkError, match=r"not installed.*no network.*pip's index"):
        obtain(absent)


def test_a_killed_install_leaves_nothing_that_counts(server, cache):
    server.faults[CONDA_PACKAGE] = "stall"
    process = start("install", "11.2")
    assert server.stalled.wait(120)
    process.kill()
    process.communicate()
    assert leftovers(cache) == [".nvrtc-11.2.152.draft"]
    assert installed() == []

    # The next try finds the first source damaged, and falls to the second.
    server.faults[CONDA_PACKAGE] = "corrupt"
    reports = []
    assert obtain(resolve(["11.2"])[0], lambda *report: reports.append(report)).source == "wheels"
    assert leftovers(cache) == ["nvrtc-11.2.152"]
    size = len(server.files[f"/wheels/{WHEEL}"])
    assert reports[-1] == ("11.2", size, size)


@pytest.mark.parametrize(("source", "file"), [("conda-forge", CONDA_PACKAGE), ("wheels", WHEEL)])
@pytest.mark.parametrize(("fault", "says"), [("cut", "cut short"), ("corrupt", "wrong hash")])
def test_a_bad_download_is_named(server, cache, source, file, fault, says):
    server.faults[file] = fault
    with pytest.raises(WorkError, match=says):
        obtain(only_from(source))
    assert (leftovers(cache), only_from(source).unusable) == ([], False)


def test_a_package_that_does_not_compile_is_not_installed_or_fetched_again(server, cache):
    (wanted,) = resolve(["11.3"])
    for says in ("holds no nvrtc$", "holds no nvrtc .found earlier"):
        with pytest.raises(WorkError, match=says):
            obtain(wanted)
    assert (leftovers(cache), server.downloads["cudatoolkit-11.3.1-0.tar.bz2"], download_size([wanted])) == ([], 1, 0)
    forget(wanted.offers)
    assert not wanted.unusable


def test_a_disk_that_takes_no_more_is_named(server, cache):
    wanted = only_from("conda-forge")
    download_size([wanted])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_the_disk(*_):
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))

    try:
        with pytest.raises(WorkError, match=r"could not write to .*File too large.*PTXWATCH_CACHE"):
            obtain(wanted, fill_the_disk)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert leftovers(cache) == []


def test_a_cache_that_nvcc_cannot_run_from_is_refused(server, cache, monkeypatch):
    (wanted,) = resolve(["12.9"])
    monkeypatch.setenv("PTXWATCH_CACHE", str(cache / "a$b"))
    with pytest.raises(InputError, match=r"has '\$' in it"):
        obtain(wanted)


def test_an_old_catalogue_is_renewed(server, monkeypatch):
    tomorrow = time.time() + 24 * 3600
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    resolve(["latest"])
    assert server.downloads[""] > 0


def test_a_toolkit_in_use_is_not_removed(server, cache):
    obtain(resolve(["11.2"])[0])
    status, _, notices = ptxwatch("remove", "11.2")
    assert (status, "is in use" in notices, len(installed())) == (3, True, 1)


def test_install_list_and_remove(server, cache):
    status, _, notices = ptxwatch("install", "11.3", "11.2")
    assert status == 3
    assert "Ready: NVRTC 11.2.152" in notices
    assert "toolkit 11.3 could not be had" in notices

    rows = json.loads(ptxwatch("list", "--format", "json")[1])
    assert [(row["toolkit"], row["installed"]) for row in rows[:2]] == [("11.2", True), ("11.3", False)]

    status, _, notices = ptxwatch("remove", "11.2", "12.9")
    assert (status, len(installed())) == (2, 1)
    assert "Valid: 11.2.152:nvrtc, all" in notices
    assert ptxwatch("remove", "..11.2")[0] == 0
    assert leftovers(cache) == []
