"""A newer gcc than the shared one, for the builds whose C++ standard needs it. All others keep the shared one."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from ..compilers import Toolkit
from ..compilers.nvcc_unsupported import is_too_new
from ..compilers.standards import GCC_FOR_CXX20_LIBRARY, GCC_FOR_CXX23, lacking_feature, standard_asked
from . import host_compiler
from .contents import DownloadProgress

# #if __GNUC__ > 14
_LIMIT = re.compile(r"^#if __GNUC__ > (\d+)", re.MULTILINE)

_Result = TypeVar("_Result")


def with_fitting_gcc(
    toolkit: Toolkit, flags: Sequence[str], attempt: Callable[[Toolkit], _Result], errors_of: Callable[[_Result], str]
) -> _Result:
    """Makes the attempt again if its errors show that it needs a newer library. Raises WorkError."""
    toolkit = for_standard(toolkit, flags)
    result = attempt(toolkit)
    feature = lacking_feature(toolkit, flags, errors_of(result))
    if feature and _has_our_gcc(toolkit):
        major = min(GCC_FOR_CXX20_LIBRARY, newest_accepted(toolkit) or GCC_FOR_CXX20_LIBRARY)
        if major >= feature.since_gcc:
            return attempt(_with_gcc(toolkit, major))
    return result


def standard_needs_newer(toolkit: Toolkit, flags: Sequence[str]) -> bool:
    return standard_asked(flags) == "c++23" and not is_too_new("c++23", toolkit) and _has_our_gcc(toolkit)


def for_standard(toolkit: Toolkit, flags: Sequence[str], progress: DownloadProgress | None = None) -> Toolkit:
    return _with_gcc(toolkit, GCC_FOR_CXX23, progress) if standard_needs_newer(toolkit, flags) else toolkit


def newest_accepted(toolkit: Toolkit) -> int | None:
    """The newest gcc that its headers allow, if they can be found and tell."""
    root = toolkit.folders[0]
    for header in (*root.glob("include/crt/host_config.h"), *root.glob("targets/*/include/crt/host_config.h")):
        if limit := _LIMIT.search(header.read_text(errors="replace")):
            return int(limit[1])
    return None


def _has_our_gcc(toolkit: Toolkit) -> bool:
    """The machine's or an image's own is what the user builds with, and stays."""
    return toolkit.fetches_parts or host_compiler.folder() in toolkit.folders


def _with_gcc(toolkit: Toolkit, major: int, progress: DownloadProgress | None = None) -> Toolkit:
    """The toolkit's record stays as it is: which gcc a build gets follows from the build."""
    folder, parts = host_compiler.obtained(progress, major)
    version = next(version for name, version in parts.items() if name.startswith("gxx_impl"))
    return dataclasses.replace(
        toolkit,
        folders=(toolkit.folders[0], folder),
        host_compiler_path=min(folder.glob("bin/*-g++")),
        host_libraries=folder / "lib",
        newer_gcc=f"gcc {version}",
    )
