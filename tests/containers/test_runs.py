"""Real runs in containers: their figures, the choice of runner, and images as toolkits."""

import io
import os
import re
import socket
import subprocess
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from command_line import ptxwatch
from engines import BASE, HANGING_KERNEL, SMALL_KERNEL, containers_of
from ptxwatch.analysis.kernels import listings
from ptxwatch.collector.build.progress import Progress
from ptxwatch.collector.build.runners import open_runner
from ptxwatch.common.errors import InputError, WorkError
from ptxwatch.containers.engine import BASE_DOCKERFILE
from ptxwatch.db.database import Database
from ptxwatch.evidence.rebuild.stored_build import load_inputs, rebuild, same_toolkit
from ptxwatch.jobs.run import RunRequest, prepare, run_matrix
from real_toolkits import toolkit

MEASURED_AFRESH = ("compile_seconds", "cpu_seconds", "peak_memory", "build")


class Notices(Progress):
    def __init__(self):
        self.text = ""

    def notice(self, text):
        self.text += text + "\n"


def run(source=SMALL_KERNEL, *, db="ptxwatch.db", **request):
    Path("k.cu").write_text(source)
    request = {"files": [Path("k.cu")], "toolkits": ["12.0"], "archs": ["sm_80"], "base_image": BASE} | request
    prepared, notices = prepare(RunRequest(db=Path(db), **request)), Notices()
    with Database(prepared.db, create=True) as database:
        report = run_matrix(prepared, database, notices)
        with database.read() as connection:
            rows = list(listings.results(connection, listings.select(connection)))
    return sorted(rows, key=lambda row: (row["case"], row["toolkit_label"], row["kernel"] or "")), report, notices.text


def without(rows, *names):
    return [{name: value for name, value in row.items() if name not in (*MEASURED_AFRESH, *names)} for row in rows]


def test_headers_that_only_a_compiler_names_are_found_from_a_container(cache, tmp_path):
    (built := tmp_path.with_name(f"{tmp_path.name} build")).mkdir()
    (built / "outer.h").write_text("#define TEXT(name) #name\n")
    Path("inner.h").write_text("#define FACTOR 7\n")
    head = f'#define SAME(name) name\n#include SAME("{built}/outer.h")\n#include TEXT(inner.h)\n'
    rows, report, _ = run(head + SMALL_KERNEL.replace("3", "FACTOR"), toolkits=["11.3", "12.0"], runner="docker")
    assert {row["status"] for row in rows} == {"ok"}
    ((_, revision),) = report.cases
    assert sorted(path.name for path in revision.origins.values()) == ["inner.h", "k.cu", "outer.h"]


def test_both_runners_give_the_same_figures_and_code(cache, tmp_path):
    (include := tmp_path / "elsewhere").mkdir()
    (tmp_path / "real.cuh").write_text("#define FACTOR 7\n")
    (include / "factor.cuh").symlink_to("../real.cuh")
    source = f'#include "{include}/factor.cuh"\n' + SMALL_KERNEL.replace("3", "FACTOR")
    matrix = {"cases": ["boids:unroll-1"], "toolkits": ["11.3", "12.0"]}
    host, _, _ = run(source, runner="host", db="host.db", **matrix)
    docker, _, notices = run(source, db="docker.db", **matrix)
    assert f"Compiling in containers of image {BASE}" in notices
    assert {(row["compiler"], row["status"], bool(row["code_hash"])) for row in docker} == {
        ("nvcc", "ok", True),
        ("nvrtc", "ok", True),
    }
    assert without(docker) == without(host)


def test_a_base_image_needs_only_glibc_and_a_shell(cache, engine, tmp_path):
    linked = re.findall(r"/\S+", subprocess.run(["ldd", "/bin/sh"], capture_output=True, text=True).stdout)
    folder = next(Path(path).parent for path in linked if path.endswith("/libc.so.6"))
    others = [folder / f"lib{name}" for name in ("m.so.6", "dl.so.2", "pthread.so.0", "rt.so.1", "util.so.1")]
    with tarfile.open(tmp_path / "bare.tar", "w", dereference=True) as tar:
        for path in ("/bin/sh", *linked, *others):
            tar.add(path)
    engine.api.import_image_from_file(str(tmp_path / "bare.tar"), repository="ptxwatch-test-bare")
    try:
        rows, _, _ = run(toolkits=["12.0:nvrtc", "12.0"], runner="docker", base_image="ptxwatch-test-bare")
    finally:
        engine.api.remove_image("ptxwatch-test-bare", force=True)
    assert [(row["compiler"], row["status"]) for row in rows] == [("nvcc", "ok"), ("nvrtc", "ok")]


def test_a_hang_and_a_memory_kill_are_stored_as_that(cache, tmp_path):
    (hung,), _, _ = run(HANGING_KERNEL, runner="docker", timeout=1)
    assert (hung["status"], hung["reason"]) == ("timeout", "stopped after 1 s")
    (tmp_path / "ptxwatch.toml").write_text('runner = "docker"\ncontainer_memory_gb = 0.1\n')
    (greedy,), _, _ = run('#include "/dev/zero"\n' + SMALL_KERNEL, db="greedy.db")
    assert (greedy["status"], greedy["reason"]) == ("crashed", "ran out of memory, or was killed")


def test_with_nothing_to_compile_no_engine_is_asked(cache, tmp_path, monkeypatch):
    run(toolkits=["12.0:nvrtc"])
    with socket.socket(socket.AF_UNIX) as listener, tempfile.TemporaryDirectory() as folder:
        listener.bind(f"{folder}/socket")
        listener.listen()
        listener.setblocking(False)
        monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/socket")
        _, report, notices = run(toolkits=["12.0:nvrtc"])
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert (report.unchanged, notices) == (1, "")


def test_with_no_engine_auto_takes_the_host_and_docker_fails(tmp_path):
    nowhere = {"DOCKER_HOST": f"unix://{tmp_path}/none"}
    (tmp_path / "k.cu").write_text(SMALL_KERNEL)
    arguments = ("run", "k.cu", "--toolkit=12.0:nvrtc", "--arch=sm_80")
    refusal = ptxwatch(*arguments, "--runner=docker", cwd=tmp_path, env=nowhere, status=3).stderr
    assert "no container engine answers" in refusal
    notices = ptxwatch(*arguments, cwd=tmp_path, env=nowhere).stderr
    assert "on this machine, not in containers: no container engine answers" in notices
    assert "1 ok" in notices


def test_an_image_that_cannot_be_had_or_used_sends_auto_to_the_host(cache, engine):
    empty = io.BytesIO()
    tarfile.open(fileobj=empty, mode="w").close()
    engine.api.import_image_from_data(empty.getvalue(), "ptxwatch-test-empty")
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        absent = f"127.0.0.1:{closed_port.getsockname()[1]}/absent"
        for image, cause in ((absent, "could not be had"), ("ptxwatch-test-empty", "needs glibc")):
            notices = []
            with closing(open_runner("auto", image, notices.append)) as runner:
                assert (runner.name, cause in notices[-1]) == ("host", True), notices
            with pytest.raises(WorkError, match=cause):
                open_runner("docker", image)
    engine.api.remove_image("ptxwatch-test-empty")
    assert containers_of(engine, cache) == []


def test_the_default_image_is_built_once_from_the_shipped_dockerfile(cache, engine, request):
    parent = re.search(r"FROM_IMAGE=(\S+)", BASE_DOCKERFILE.read_text())[1]
    if not engine.api.images(parent):
        engine.api.tag(BASE, parent)
        request.addfinalizer(lambda: engine.api.remove_image(parent))
    for image in engine.api.images("ptxwatch-base"):
        engine.api.remove_image(image["Id"])
    notices = []
    open_runner("docker", notify=notices.append).close()
    built = engine.base_image(notices.append)
    engine.api.remove_image(built.id)
    assert [notice.split()[0] for notice in notices] == ["Building", "Compiling"]


def test_a_toolkit_by_path_keeps_the_machines_gcc(cache):
    path = str(toolkit("12.0").folders[0])
    host, _, _ = run(toolkits=[path], runner="host", db="host.db")
    docker, _, _ = run(toolkits=[path], runner="docker", db="docker.db")
    assert docker[0]["status"] == "ok"
    assert without(docker) == without(host)


@pytest.fixture
def cuda_image(engine, _filled_cache):
    """Laid out as NVIDIA's are: nvcc in /usr/local/cuda, gcc on the PATH, and no Python."""
    cuda, gcc = toolkit("12.0").folders
    tools = "/opt/gcc/bin/" + toolkit("12.0").host_compiler_path.name
    container = engine.api.create_container(BASE, ["true"])
    with tempfile.TemporaryFile() as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            archive.add(cuda.resolve(), "usr/local/cuda")
            archive.add(gcc.resolve(), "opt/gcc")
            link = tarfile.TarInfo("usr/local/bin/gcc")
            link.type, link.linkname = tarfile.SYMTYPE, tools.replace("g++", "gcc")
            archive.addfile(link)
        file.seek(0)
        engine.api.put_archive(container, "/", file)
    changes = ["ENV NVCC_APPEND_FLAGS=--no-such-flag", 'ENTRYPOINT ["/bin/false"]', "USER 999"]
    image = engine.api.commit(container, "ptxwatch-test-cuda", changes=changes)["Id"]
    engine.api.remove_container(container)
    yield image
    engine.api.remove_image(image, force=True)


def test_an_image_is_a_toolkit_recorded_and_run_by_digest(cuda_image, cache, engine, tmp_path):
    (tmp_path / "ptxwatch.toml").write_text('toolkits = ["image:ptxwatch-test-cuda"]\n')
    (inside,), _, _ = run(toolkits=(), base_image=None)
    (ours,), _, _ = run(runner="host", db="host.db")
    assert without([inside], "command") == without([ours], "command")
    assert run(toolkits=[f"image:{cuda_image}"])[1].unchanged == 1

    engine.api.tag(BASE, "ptxwatch-test-cuda")
    with pytest.raises(InputError, match="no working nvcc"):
        run(toolkits=())
    engine.api.remove_image("ptxwatch-test-cuda")
    with Database(tmp_path / "ptxwatch.db") as database, database.read() as connection:
        stored = load_inputs(connection, inside["build"])
    assert stored.toolkit.parts["image"] == cuda_image
    with closing(open_runner("auto", "not a name")) as runner:
        (again,) = rebuild(runner, stored, same_toolkit(stored)).result.figures.measurements
        assert (runner.name, again.code_hash) == ("host", inside["code_hash"])
    by_hand = subprocess.run(stored.command, shell=True, capture_output=True, text=True, env=os.environ)
    assert f"Used {inside['registers']} registers" in by_hand.stderr


def test_an_image_with_no_engine_is_a_problem_and_not_a_result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    rows, report, _ = run(toolkits=["image:cuda:11.2", "12.0:nvrtc"])
    assert [row["compiler"] for row in rows] == ["nvrtc"]
    assert "image:cuda:11.2 could not be had: no container engine answers" in report.problems[0]
    with pytest.raises(InputError, match="only in a container"):
        run(toolkits=["image:cuda:11.2"], runner="host")
    for name in ("", "a b", "../containers", "cuda?x=1"):
        with pytest.raises(InputError, match="names no image"):
            run(toolkits=[f"image:{name}"])
