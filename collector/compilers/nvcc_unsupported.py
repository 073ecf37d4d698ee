"""Tells a build that asked for what its nvcc does not have yet from one that nvcc broke."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...common.versions import version_order
from ...config.libraries import LIBRARIES, library_of
from ...db.recipe import Recipe, Unit
from .protocol import FailedStep
from .standards import lacking_feature
from .toolkit import Toolkit

HOW_TO_ASK = "Ask with needs = "

_INCLUDE = re.compile(rb'^[^/\n]*?#[ \t]*include[ \t]*["<]([^">\n]+)', re.MULTILINE)
# k.cu:1:10: fatal error: cublas_v2.h: No such file or directory
_NO_HEADER = re.compile(r"fatal error: (?:(\S+): No such file or directory|'(\S+)' file not found)$", re.MULTILINE)
# ptxas k.ptx, line 9; fatal   : Unsupported .version 8.8; current version is '8.0'
_REFUSED_PTX = re.compile(
    r"^ptxas.*?: (.*(?:Unsupported \.(?:version|target)|\.target is higher than|\.target '\w+' cannot be compiled).*)",
    re.MULTILINE,
)
# nvcc fatal   : Unknown option '--compress-mode=size'
# nvcc fatal   : Value 'c++23' is not defined for option 'std'
_REFUSED_FLAG = re.compile(
    r"^(?:nvcc|ptxas|nvlink) fatal +: (?:Unknown option '(.+)'|Value '(c\+\+\d+)' is not defined|'(fc)\S*': expected)",
    re.MULTILINE,
)
# g++: error: unrecognized command-line option '-fbar'        cc1plus: error: bad value ('znver4') for '-march=' switch
_REFUSED_BY_HOST = re.compile(
    r"^\S+: error: (?:unrecognized command.line option '(.+?)'|bad value \(?'(.+?)'\)? for '(.+?)')", re.MULTILINE
)
_NO_LIBNVVM = re.compile(r"^nvlink fatal +: elfLink linker library load error", re.MULTILINE)

# From the --help of nvcc, ptxas and nvlink. A flag that is not here and is refused makes the build fail: that is right
# for a misspelt or a dropped one, and harmless for a newer one, as a build that begins to work is no regression.
_NEW_FLAGS = {
    (12, 1): "brief-diag brief-diagnostics split-compile",
    (12, 2): "Xnvvm suppress-async-bulk-multicast-advisory-warning",
    (12, 4): "fdevice-syntax-only jtd jump-table-density maxntid minnctapersm override-directive-values "
    "split-compile-extended",
    (12, 6): "annotate compiler-annotations device-stack-protector disable-infos make-errors-visible-at-exit "
    "reloc-ptx relocatable-ptx",
    (12, 8): "compress-mode device-entity-has-hidden-visibility g-tensor-memory-access-check g-tmem-access-check "
    "static-global-template-stub",
    (12, 9): "Ofast-compile Ofc fc frandom-seed relocatable-link",
    (13, 0): "gno-tensor-memory-access-check gno-tmem-access-check sanitize suppress-sparse-mma-advisory-info",
    (13, 1): "fdevice-sanitize",
    (13, 2): "skip-ptx-semantics-check",
    (13, 3): "Xnvprune Xtileiras apply-controls enable-tile nvprune-options prune safety-compat safety-compatibility "
    "simt-only tile-only tileiras-options c++23",
    (13, 4): "Wconversion concat fmax-errors stdlib utf-8",
    (13, 5): "gno-fabric-access-check suppress-position-independent-code-warning tile-preview",
}
_KNOWN_SINCE = {name: release for release, names in _NEW_FLAGS.items() for name in names.split()}
_OLDEST_SURVEYED = (12, 0)


def why_unsupported(toolkit: Toolkit, step: FailedStep) -> str | None:
    """A crash may be a refusal too: ptxas 12.0 dies after it has refused a newer `.version`."""
    log = step.result.output
    name = f"nvcc {toolkit.release}"
    if step.unit and step.unit.source.endswith(".ptx") and (refusal := _REFUSED_PTX.search(log)):
        return f"ptxas {toolkit.release} does not take this PTX: {refusal[1]}"
    if _NO_LIBNVVM.search(log):
        return f"{name} has no libnvvm, which -dlto needs"
    if step.unit and (feature := lacking_feature(toolkit, step.unit.flags, log)):
        return f"it takes gcc {feature.since_gcc} to have {feature.name}, and {name} has {toolkit.host_compiler_used}"
    if missing := _NO_HEADER.search(log):
        return _missing_library(missing[1] or missing[2], toolkit, step.recipe, step.sources)
    if refusal := _REFUSED_FLAG.search(log):
        flag = refusal[1] or (f"-std={refusal[2]}" if refusal[2] else "-Ofc")
        return f"{name} is too old for {flag}" if is_too_new(refusal[2] or flag, toolkit) else None
    if refusal := _REFUSED_BY_HOST.search(log):
        flag = refusal[1] or refusal[3] + refusal[2]
        if is_too_new(flag, toolkit):
            return f"{name} is too old for {flag}"
        # With -forward-unknown-to-host-compiler, a flag that nvcc has dropped ends up here too.
        if flag.startswith(("-f", "-m", "-W", "-std")) or _is_for_host(flag, step.recipe.units):
            return f"the host compiler, {toolkit.host_compiler_used}, does not know {flag}"
    return None


def libraries_in(contents: Iterable[bytes]) -> list[str]:
    """The libraries whose headers the files include, under any condition."""
    names = {os.fsdecode(name) for content in contents for name in _INCLUDE.findall(content)}
    return sorted({library for name in names if (library := library_of(name))})


def _missing_library(header: str, toolkit: Toolkit, recipe: Recipe, sources: Path) -> str | None:
    library = library_of(header)
    if library is None:
        return None
    title = LIBRARIES[library].title
    if not toolkit.fetches_parts:
        return f"{header} is a header of {title}, which is not installed in this toolkit"
    if library in recipe.libraries:  # The library is there, and this release of it has no such header.
        return None
    named = libraries_in((sources / name).read_bytes() for name in recipe.files)
    needs = sorted({library, *named, *recipe.libraries})
    listed = ", ".join(f'"{need}"' for need in needs)
    return f"{header} is a header of {title}. {HOW_TO_ASK}[{listed}] in ptxwatch.toml, or --needs {','.join(needs)}"


def is_too_new(flag: str, toolkit: Toolkit) -> bool:
    release = version_order(toolkit.release)
    return release < _KNOWN_SINCE.get(flag.lstrip("-").partition("=")[0], _OLDEST_SURVEYED)


def _is_for_host(flag: str, units: Sequence[Unit]) -> bool:
    return any(word.startswith("-Xcompiler=") and flag in word for unit in units for word in unit.flags)
