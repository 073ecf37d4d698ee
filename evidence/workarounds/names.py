"""Another name for the kernel. ptxas allocates registers differently for names that hold some words."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ...collector.names import kernel_name
from ..rebuild.drafts import files_of
from ..rebuild.edits import Edit, Files
from ..rebuild.session import RebuildSession, Trial
from ..syntax.lexing import without_comments
from .candidate import Candidate

NEW_NAME = "renamed_kernel"


def name_changes(files: Files, symbol: str | None) -> Iterator[Candidate]:
    """PTX and `extern "C"` spell the symbol out, and C++ the last part of the kernel's name."""
    if symbol is None or any(NEW_NAME.encode() in content for content in files.values()):
        return
    own = kernel_name(symbol).brief.partition("<")[0].rpartition("::")[2]
    for name in (symbol, own):
        if edits := tuple(_renamings(files, name)):
            title = f"another name for {own}, such as {NEW_NAME}"
            yield Candidate("name", "rename", title, edits, price="code elsewhere must use the new name too")
            return


def _renamings(files: Files, name: str) -> Iterator[Edit]:
    # The first branch passes over an #include, whose file may be named like the kernel.
    uses = re.compile(rb"#\s*include[^\n]*|(?<![\w$.%%])(%s)(?![\w$])" % re.escape(name.encode()))
    for file, content in files.items():
        for use in uses.finditer(without_comments(content)):
            if use[1]:
                yield Edit(file=file, start=use.start(), end=use.end(), text=NEW_NAME.encode())


def under_its_own_name(session: RebuildSession, trial: Trial, candidate: Candidate) -> Trial:
    """The trial with the old name put back, so that its kernels are paired with those of the user's build."""
    edit = candidate.edits[0]
    old = files_of(session)[edit.file][edit.start : edit.end].decode()
    result = trial.compiled.result
    kernels = []
    for kernel in result.figures.measurements:
        symbol = kernel.symbol.replace(f"{len(NEW_NAME)}{NEW_NAME}", f"{len(old)}{old}").replace(NEW_NAME, old)
        kernels.append(replace(kernel, symbol=symbol))
    figures = replace(result.figures, measurements=tuple(kernels))
    result = replace(result, figures=figures, names=tuple(kernel_name(kernel.symbol) for kernel in kernels))
    return Trial(trial.toolkit, replace(trial.compiled, result=result), session.regression.observe(result))
