"""A toolkit that is a container image with an nvcc in it, such as NVIDIA's `-devel` images."""

import dataclasses
import re
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from ...common.compilers import NVCC
from ...common.errors import InputError, WorkError
from ...common.locations import cache_folder, cache_name
from ...common.notices import warn
from ...containers.runner import Command, Runner
from ...containers.scratch import Scratch
from ..compilers import Toolkit
from . import store
from .catalogue import refuse_too_old
from .proof import REPORTED_VERSION, prove_with, unproved
from .wanted import Wanted

if TYPE_CHECKING:
    from ...containers.engine import Engine, Image

PREFIX = "image:"

# nvidia/cuda:11.2.2-devel-ubuntu20.04    localhost:5000/cuda@sha256:4be1...
_NAME = re.compile(r"[A-Za-z0-9](?!.*\.\.)[\w.:/@-]{0,510}", re.ASCII)
_FIND_NVCC = 'nvcc=$(command -v nvcc) && readlink -f "$nvcc" && "$nvcc" --version'
_USUAL_PATH = "/usr/local/cuda/bin:/usr/local/bin:/usr/bin:/bin"
_UNKNOWN_VERSION = "0.0"


def names_image(spec: str) -> bool:
    return spec.strip().lower().startswith(PREFIX)


def wanted_in(spec: str) -> Wanted:
    """Pulls and proves the image if it is new, as nothing else tells its version. The proof is kept by digest."""
    from ...containers.engine import Engine

    name = spec[len(PREFIX) :].strip()
    if not _NAME.fullmatch(name):
        raise InputError(f"{spec!r} names no image. Write it as image:nvidia/cuda:11.8.0-devel-ubuntu22.04.")
    try:
        with closing(Engine()) as engine:
            image = engine.image(name, warn)
            store.ensure(
                _folder(image.digest), lambda draft: store.save(_proved(engine, name, image), draft), store.load
            )
        return Wanted(obtain(image.digest).version, NVCC, spec, image=image.digest)
    except WorkError as error:
        return Wanted(_UNKNOWN_VERSION, NVCC, spec, image=name, problem=str(error))


def obtain(digest: str) -> Toolkit:
    toolkit = store.load(_folder(digest))
    if toolkit is None:
        raise WorkError(f"image {digest} has not been proved on this machine. Name it with --toolkit {PREFIX}{digest}")
    return toolkit


def _folder(digest: str) -> Path:
    return cache_folder() / "by-image" / cache_name(digest)


def _proved(engine: "Engine", name: str, image: "Image") -> Toolkit:
    from .contained import docker_runner

    with ExitStack() as opened:
        scratch = Scratch()
        opened.callback(scratch.remove)
        runner = opened.enter_context(closing(docker_runner(engine, scratch, None, warn)))
        runner.check(image.digest)
        return prove_with(runner, _unproved(runner, name, image))


def _unproved(runner: Runner, name: str, image: "Image") -> Toolkit:
    # Only what finds the image's programs: its NVCC_APPEND_FLAGS, like the user's, would change the figures unseen.
    variables = {"PATH": ":".join(filter(None, [image.environment.get("PATH"), _USUAL_PATH]))}
    if libraries := image.environment.get("LD_LIBRARY_PATH"):
        variables["LD_LIBRARY_PATH"] = libraries
    found = runner.run(Command(("/bin/sh", "-c", _FIND_NVCC), runner.scratch, variables, image=image.digest))
    version = REPORTED_VERSION.search(found.output)
    if version is None:
        raise InputError(
            f"image {name} has no working nvcc on its PATH or in /usr/local/cuda/bin. "
            f"Of NVIDIA's images, only the -devel ones have. {found.output[-300:]}".strip()
        )
    refuse_too_old(version[1], f"image {name} holds")
    program, parts = Path(found.output.partition("\n")[0]), {"nvcc": version[1], "image": image.digest}
    toolkit = unproved(version[1], NVCC, program, (), parts, "image")
    return dataclasses.replace(toolkit, image=image.digest, host_environment=variables)
