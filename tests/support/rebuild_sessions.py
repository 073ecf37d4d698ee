"""A rebuild session for a regression in a test's own files, with real toolkits and no database."""

import hashlib
from types import SimpleNamespace

from ptxwatch.analysis.rules import Context
from ptxwatch.config.settings import CaseSettings
from ptxwatch.db.kernels import kernel_key
from ptxwatch.db.recipe import Recipe, Unit
from ptxwatch.evidence.rebuild.regression import Regression
from ptxwatch.evidence.rebuild.session import RebuildSession
from ptxwatch.evidence.rebuild.stored_build import BuildInputs
from real_toolkits import toolkit


def session_for(
    runner, files, kind, kernel=None, *, sides=("11.2", "11.3"), flags=(), module=None, separate=False, severity="major"
):
    """`kernel` is a full name, and is in the first file. Blocks have 256 threads."""
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    units = tuple(Unit(name, tuple(flags)) for name in files if name.endswith(".cu"))
    recipe = Recipe(units, hashes, separate=separate)
    contents = {hashes[name]: content for name, content in files.items()}
    good, bad = (BuildInputs(0, recipe, contents, toolkit(spec).record, "sm_75", None) for spec in sides)
    module, settings = module or units[0].source, CaseSettings(block_size=256)
    finding = SimpleNamespace(id="0", case="case", module=module, kind=kind, severity=severity)
    keys = frozenset([kernel_key("case", module, kernel)] if kernel else [])
    context = Context.of(settings, kernel, "sm_75")
    return RebuildSession(Regression(finding, good, bad, context, keys, None, settings), runner, workers=2)
