"""A Docker runner whose containers hold all that the cache's toolkits need."""

from collections.abc import Callable

from ...common.locations import cache_folder
from ...containers.docker_runner import DockerRunner
from ...containers.engine import Engine
from ...containers.scratch import Scratch
from ..compilers import COMPILERS
from .interpreter import container_python

# Not the whole cache, which also has other runs' scratch folders, and mirrors' addresses with their passwords.
_PARTS_OF_CACHE = ("toolkits", "shared", "sources")


def docker_runner(
    engine: Engine, scratch: Scratch, base_image: str | None, notify: Callable[[str], None], memory: int | None = None
) -> DockerRunner:
    parts = [cache_folder() / part for part in _PARTS_OF_CACHE]
    for part in parts:
        part.mkdir(exist_ok=True)
    ours = [folder for compiler in COMPILERS.values() for folder in compiler.own_folders]
    return DockerRunner(engine, scratch, base_image, container_python(notify), [*parts, *ours], memory)
