"""Checks the syntax of host code, which a build of device code never reads."""

import re
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...common.versions import version_order
from ...config.libraries import library_of
from ...containers.runner import Runner
from ...db.recipe import Unit
from ..compilers import FailedStep, Toolkit, compiler_of, tool_command
from ..compilers.failures import classify
from ..readers.diagnostics import read_diagnostic
from ..sources.flags import LTO, as_operand
from ..sources.revision import Revision
from ..sources.snapshot import snapshot
from ..toolkits.newer_gcc import with_fitting_gcc
from ..toolkits.soundness import require_sound
from .compile import supply

_SKIPS_DEVICE_CODE_SINCE = (12, 4)
_STUBS_ARE_STATIC_SINCE = (13, 0)
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)', re.MULTILINE)
_OF_CUDA = re.compile(
    r"(?:cuda|thrust|cub|nv|crt)/.+|cu(?:da|rand|pti|Complex)\w*\.h(?:pp)?|(?:driver|vector|library|builtin)_types\.h"
)
# a.cu(1): warning #20280-D: when "-static-global-template-stub=true" in whole program compilation mode ...
_WILL_NOT_LINK = re.compile(r"^\S.*: warning #20280-D: .*", re.MULTILINE)


class HostFile(NamedTuple):
    case: str
    revision: Revision
    unit: Unit
    is_cuda: bool


class SyntaxResult(NamedTuple):
    errors: tuple[str, ...] = ()
    not_tried: str | None = None
    """Why it tells nothing about the file: a limit stopped it, or the toolkit lacks a library's headers."""
    log: str = ""


def reaches_cuda(revision: Revision) -> bool:
    """Whether any of its files includes a header of the toolkit, under any condition."""
    names = {name for content in revision.contents.values() for name in _INCLUDE.findall(content)}
    texts = (name.decode(errors="replace") for name in names)
    return any(_OF_CUDA.fullmatch(name) or library_of(name) for name in texts)


def check_syntax(runner: Runner, file: HostFile, toolkit: Toolkit, arch: str, timeout: float) -> SyntaxResult:
    """`arch` is one for which the toolkit builds the file's device code. Raises WorkError if the machine fails."""
    attempt = partial(_check, runner, file, arch, timeout)
    return with_fitting_gcc(toolkit, file.unit.flags, attempt, lambda result: result.log)


def _check(runner: Runner, file: HostFile, arch: str, timeout: float, toolkit: Toolkit) -> SyntaxResult:
    recipe = file.revision.recipe
    sources = snapshot(recipe, file.revision.contents.__getitem__)
    flags = [flag for flag in file.unit.flags if flag != LTO] + supply(recipe, toolkit)
    with tempfile.TemporaryDirectory(dir=runner.scratch, prefix="", ignore_cleanup_errors=True) as folder:
        out = Path(folder)
        arguments = ["-c", "-Xcompiler=-fsyntax-only", *flags, "-o", str(out / "host.o")]
        arguments += [*_language(file, toolkit, arch), as_operand(file.unit.source)]
        command = tool_command(toolkit, arguments, cwd=sources / recipe.directory, out=out, timeout=timeout)
        result = runner.run(replace(command, reads=(*command.reads, sources, *map(Path, recipe.outside))))
        if result.succeeded:
            return SyntaxResult(tuple(_WILL_NOT_LINK.findall(result.output)))
        require_sound(toolkit)
        failure = classify(result, out, timeout)
    if failure.stopped_by:
        return SyntaxResult(not_tried=failure.reason)
    step = FailedStep(result, failure.status == "crashed", recipe, file.unit, sources)
    if reason := compiler_of(toolkit).why_unsupported(toolkit, step):
        return SyntaxResult(not_tried=reason, log=result.output)
    said = (read_diagnostic(line) for line in result.output.splitlines() if not line[:1].isspace())
    return SyntaxResult(tuple(each.message for each in said if each and each.level == "error") or (failure.reason,))


def _language(file: HostFile, toolkit: Toolkit, arch: str) -> list[str]:
    if not file.is_cuda:  # nvcc only finds the toolkit's headers for it.
        # Our gcc has no C front end, and C would take a function that has gone for an implicit declaration.
        lenient = ["-Xcompiler=-fpermissive"] if file.unit.source.endswith(".c") else []
        return ["-Xcompiler=-U__NVCC__", *lenient, "-x", "c++"]
    virtual = arch.replace("sm_", "compute_")
    words = [f"-gencode=arch={virtual},code={virtual}", "-x", "cu"]
    release, separate = version_order(toolkit.release), file.revision.recipe.separate
    if separate:
        words.append("-rdc=true")
    # Only a real pass over the device code warns of a kernel template that will not link.
    needs_the_warning = release >= _STUBS_ARE_STATIC_SINCE and not separate
    if release >= _SKIPS_DEVICE_CODE_SINCE and not needs_the_warning:
        words.append("-fdevice-syntax-only")
    return words
