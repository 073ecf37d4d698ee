"""The Python that is mounted into containers, since NVIDIA's images have none and the machine's may not run there."""

import re
import subprocess
from collections.abc import Callable
from pathlib import Path

from ...common.cache_locks import hold
from ...common.errors import WorkError
from . import conda, store
from .contents import PackageSet
from .machine import this_machine

_VERSION = "3.12"
_PROGRAM = f"bin/python{_VERSION}"
_FOR_NVRTC = "lib/libstdc++.so.6"
_PACKAGES = re.compile(r"python|libffi|libzlib|libgcc|libstdcxx")
_FILES = (
    rf"{_PROGRAM}|lib/lib(?:python[\d.]+|ffi|z|gcc_s|stdc\+\+)\.so[\d.]*"
    rf"|lib/python{_VERSION}/(?!(?:test|idlelib|tkinter|ensurepip|lib2to3|pydoc_data)/).+\.(?:py|so)"
)
# It is read-only from now on, so this is also its one chance to write bytecode.
_PROOF = "import contextlib, ctypes, json, queue, signal, subprocess, tempfile, threading, typing, __future__"


def container_python(notify: Callable[[str], None]) -> Path:
    folder = store.shared_folder("python")
    hold(folder)

    def fill(draft: Path) -> None:
        solved = conda.solve(f"python={_VERSION}", "libstdcxx")
        contents = PackageSet(
            [package for package in solved if _PACKAGES.fullmatch(package.name)],
            {_FILES: r"\g<0>"},
        )
        notify(f"Downloading a Python for containers ({contents.size / 1e6:,.0f} MB)")
        contents.fetch(draft, "Python")
        proof = subprocess.run([draft / _PROGRAM, "-I", "-S", "-c", _PROOF], capture_output=True, errors="replace")
        if proof.returncode:
            raise WorkError(f"it does not run: {proof.stderr.strip()[-500:]}")

    try:
        this_machine()
        store.ensure(folder, fill, lambda place: (place / _PROGRAM).exists() and (place / _FOR_NVRTC).exists())
    except WorkError as error:
        # Most images have a libstdc++ of their own.
        if not (store.is_ours(folder) and store.is_sound(folder, lambda place: (place / _PROGRAM).exists())):
            raise WorkError(f"the Python for containers could not be installed: {error}") from error
    return folder / _PROGRAM
