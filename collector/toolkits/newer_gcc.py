"""A newer gcc than the shared one, for the builds whose C++ standard needs it."""

import dataclasses
import re

from ..compilers import Toolkit
from . import host_compiler

# #if __GNUC__ > 14
_LIMIT = re.compile(r"^#if __GNUC__ > (\d+)", re.MULTILINE)


def newest_accepted(toolkit: Toolkit) -> int | None:
    """The newest gcc that its headers allow, if they can be found and tell."""
    root = toolkit.folders[0]
    for header in (*root.glob("include/crt/host_config.h"), *root.glob("targets/*/include/crt/host_config.h")):
        if limit := _LIMIT.search(header.read_text(errors="replace")):
            return int(limit[1])
    return None


def with_gcc(toolkit: Toolkit, major: int) -> Toolkit:
    """`toolkit` has our gcc. Its record stays as it is: which gcc a build gets follows from the build."""
    folder, parts = host_compiler.obtained(newer=major)
    version = next(version for name, version in parts.items() if name.startswith("gxx_impl"))
    return dataclasses.replace(
        toolkit,
        folders=(toolkit.folders[0], folder),
        host_compiler_path=min(folder.glob("bin/*-g++")),
        host_libraries=folder / "lib",
        newer_gcc=version,
    )
