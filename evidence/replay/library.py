"""Builds the injected library with the cache's gcc, and fetches CUPTI for it. The user needs neither."""

import re
import subprocess
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ...collector.toolkits import conda, host_compiler, store, wheels
from ...collector.toolkits.contents import DownloadProgress, PackageSet
from ...common.cache_locks import hold
from ...common.errors import WorkError
from ...db.blobs import content_hash

NATIVE = Path(__file__).with_name("native")
_FLAGS = ("-std=c++17", "-O2", "-fPIC", "-fvisibility=hidden", "-Wall", "-Wextra", "-Wconversion", "-Werror")
_CUPTI = {"nvidia-cuda-cupti-cu12": "12.9.79", "nvidia-cuda-cupti": "13.0.85"}
"""One for each generation of drivers."""

# The cache's gcc only compiles. These link for glibc 2.28 or later, with the C++ library inside.
_LINKER_PACKAGES = re.compile(r"(binutils_impl|libstdcxx-devel|libgcc-devel|sysroot)_.+")
_LINKER_FILES = {
    r"bin/[^/]+-ld\.bfd": "ld",
    r"(?:.+/)?(crt(?:beginS|endS|i|n)\.o|lib(?:stdc\+\+|gcc|gcc_eh|c_nonshared)\.a)": r"\1",
    r".+/sysroot/lib64/(lib(?:c|dl|pthread)(?:-[\d.]+\.so|\.so\.\d))": r"\1",
}


def native_files(progress: DownloadProgress | None = None) -> dict[str, bytes]:
    """The libraries of a pack, by name. Raises WorkError."""
    sources = b"".join((NATIVE / name).read_bytes() for name in ("capture.cpp", "cuda_abi.h"))
    library, cupti = store.shared_folder(f"replay-{content_hash(sources)[:12]}"), store.shared_folder("cupti")
    for folder, fill in ((library, _fill_library), (cupti, _fill_cupti)):
        hold(folder)
        store.ensure(folder, partial(fill, progress))
    return {file.name: file.read_bytes() for file in (library / "capture.so", *sorted(cupti.glob("libcupti.so.*")))}


def build_shared_library(source: Path, output: Path, progress: DownloadProgress | None = None) -> None:
    gcc, versions = host_compiler.obtained(progress)
    parts = store.shared_folder("linker")
    hold(parts)
    store.ensure(parts, partial(_fill_linker, versions, progress))
    code = output.with_suffix(".o")
    _run([min(gcc.glob("bin/*-g++")), *_FLAGS, "-c", source, "-o", code], gcc)
    archives = [parts / name for name in ("libstdc++.a", "libgcc.a", "libgcc_eh.a", "libc_nonshared.a")]
    inputs = [parts / "crti.o", parts / "crtbeginS.o", code, "--start-group", *archives, "--end-group"]
    inputs += [*sorted(parts.glob("lib*.so.?")), parts / "crtendS.o", parts / "crtn.o"]
    _run(
        [parts / "ld", "-shared", "-s", "--eh-frame-hdr", "--exclude-libs=ALL", "-Bsymbolic", *inputs, "-o", output],
        gcc,
    )
    code.unlink()


def _run(command: Sequence[str | Path], gcc: Path) -> None:
    environment = {"LD_LIBRARY_PATH": str(gcc / "lib")}
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment)
    if done.returncode:
        raise WorkError(f"the library for replays could not be built: {done.stderr.strip()}")


def _fill_library(progress: DownloadProgress | None, draft: Path) -> None:
    build_shared_library(NATIVE / "capture.cpp", draft / "capture.so", progress)


def _fill_linker(versions: dict[str, str], progress: DownloadProgress | None, draft: Path) -> None:
    solved = conda.solve(*(f"{name}=={versions[name]}" for name in versions if _LINKER_PACKAGES.fullmatch(name)))
    packages = [package for package in solved if _LINKER_PACKAGES.fullmatch(package.name)]
    PackageSet(packages, _LINKER_FILES).fetch(draft, "linker", progress)


def _fill_cupti(progress: DownloadProgress | None, draft: Path) -> None:
    PackageSet(wheels.packages(_CUPTI), {r".+/(libcupti\.so\.\d+)": r"\1"}).fetch(draft, "CUPTI", progress)
