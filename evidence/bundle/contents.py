"""The part of a bundle that can be run, with the proof that it does: from the source, or from the PTX alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...collector.sources.flags import read_flags
from ...collector.toolkits import Toolkit, Wanted
from ...common.errors import InputError, WorkError
from ...common.versions import version_order
from ...db.recipe import Recipe
from ..blame.parts import assembler_for, ptx_of
from ..investigate.investigation import Investigation
from ..rebuild.session import RebuildSession
from .archive import Files, as_json
from .expected import expectation
from .needed import files_read, folders_used, without_unused_macros
from .privacy import Scrubber
from .products import products, stems
from .proof import Proof, prove
from .script import (
    Commands,
    ptx_builds,
    ptx_commands,
    ptx_steps,
    ptxas_options,
    script_files,
    source_builds,
    source_commands,
)
from .sources import SourceAnonymizer, Tree, needed_units

_FIRST_ARCHIVED = (11, 4)
"""NVIDIA's archives have no older nvcc."""


@dataclass(frozen=True)
class RunnablePart:
    files: Files
    proof: Proof
    toolkits: Mapping[str, Toolkit]
    """What repro.sh was run with, by side."""
    commands: Commands
    flags: Sequence[str]
    """Those of the user's that the commands have."""
    notes: Sequence[str]
    source: Tree | None = None
    reduced: Tree | None = None
    patches: Mapping[str, str] = field(default_factory=dict)
    """By a workaround's name, its path in the bundle."""


def with_source(session: RebuildSession, known: Investigation, scrubber: Scrubber, title: str) -> RunnablePart:
    stored, toolkit, arch = session.regression.bad, session.bad.toolkit, session.regression.arch
    recipe = replace(stored.recipe, units=needed_units(session))
    measured = files_read(session, recipe)
    recipe = without_unused_macros(session, recipe, measured)
    recipe = replace(recipe, folders=folders_used(session, recipe))
    anonymizer = SourceAnonymizer(recipe, scrubber)
    source = anonymizer.tree(recipe, measured)
    files, notes = products(session, recipe.units, scrubber, no_source=False)
    files |= source.under("source")
    sides = {"good": session.good.toolkit_as_run, "bad": session.bad.toolkit_as_run}
    codes = {"source": source.recipe}
    expected = {"source": expectation(session, recipe.units, session.good.observation, session.bad.observation, title)}

    def runnable(codes: Mapping[str, Recipe], expected: Mapping[str, Any]) -> Files:
        return _script(session, source_builds(codes, toolkit, arch), sides, scrubber.data(expected))

    script, reduced = runnable(codes, expected), None
    if small := known.reduction:
        units = tuple(unit for unit in recipe.units if recipe.path_of(unit) in small.files)
        kept = {name: content if measured[name] else b"" for name, content in small.files.items() if name in measured}
        tree = anonymizer.tree(replace(recipe, units=units), kept)
        wish = expectation(session, tree.recipe.units, small.good, small.bad, f"The reduced source: {small.change}")
        both = runnable(codes | {"reduced": tree.recipe}, expected | {"reduced": wish})
        if prove(session, files | both | tree.under("reduced"), sides, ["--reduced"]).reproduced:
            files, script, reduced = files | tree.under("reduced"), both, tree
        else:
            notes.append("The reduced source is left out, as it does not show the regression from a clean folder.")
    patches = {}
    for each in known.useful_workarounds:
        if each.edits and all(anonymizer.name(edit.file) in source.files for edit in each.edits):
            patches[each.name] = f"workarounds/{each.name}.patch"
            files[patches[each.name]] = anonymizer.patch(measured, each.edits)
    files |= script
    proof = prove(session, files, sides)
    if not proof.reproduced:
        raise _unproved(proof)
    commands = source_commands(source.recipe, toolkit, arch)
    notes += _disagreements(expected["source"], proof)
    flags = [" ".join(flag.words) for unit in source.recipe.units for flag in read_flags(unit.flags)]
    return RunnablePart(files, proof, sides, commands, flags, notes, source, reduced, patches)


def ptx_only(
    session: RebuildSession, known: Investigation, scrubber: Scrubber, title: str, offered: Sequence[Wanted]
) -> RunnablePart:
    regression, arch = session.regression, session.regression.arch
    recipe = replace(regression.bad.recipe, units=needed_units(session))
    for unit in recipe.units:
        scrubber.flags(unit.flags)
    if not (ptx_of(session, session.good) and ptx_of(session, session.bad)):
        raise InputError(
            "the bad build stops before there is PTX, so a bundle without source would show nothing. "
            "Shrink the source with `ptxwatch investigate --reduce` to something that you can share."
        )
    good, bad = (assembler_for(session, trial.toolkit, offered) for trial in (session.good, session.bad))
    if good is None or bad is None:
        raise WorkError(f"NVRTC's ptxas cannot be run alone, and no nvcc that could stand in for it builds {arch}")
    files, notes = products(session, recipe.units, scrubber, no_source=True)
    sides, names = {"good": good, "bad": bad}, stems(recipe.units)
    expected = expectation(session, recipe.units, session.good.observation, session.bad.observation, title)
    note = expected["note"]
    # Where ptxas is to blame, one PTX through both assemblers is the sharper test.
    origins = ["good", "bad"] if known.blame and known.blame.culprit in ("ptxas", "linker") else ["bad"]
    while True:
        origin = {"good": "good", "bad": origins.pop(0)}
        steps = {
            side: ptx_steps(recipe, [f"{origin[side]}/{names[unit.source]}.ptx" for unit in recipe.units], arch)
            for side in sides
        }
        expected["note"] = f"{_what_is_assembled(session, origin['bad'] == 'good')} {note}".rstrip()
        files |= _script(session, ptx_builds(steps), sides, scrubber.data({"ptx": expected}))
        proof = prove(session, files, sides)
        if proof.reproduced:
            break
        if not origins:
            _require_fit_stand_ins(session, sides, expected, proof)
            raise _unproved(proof, "It may take more than the PTX: try without --no-source. ")
    commands = ptx_commands(steps)
    flags = [option for unit in recipe.units for option in ptxas_options(unit.flags)]
    return RunnablePart(files, proof, sides, commands, flags, [*notes, *_disagreements(expected, proof)])


def _require_fit_stand_ins(
    session: RebuildSession, sides: Mapping[str, Toolkit], expected: Mapping[str, Any], proof: Proof
) -> None:
    """A later release's ptxas may have the regression already, or no longer."""
    for index, (side, trial) in enumerate({"good": session.good, "bad": session.bad}.items()):
        own, stand_in, read = trial.toolkit, sides[side], proof.figures.get(side, {})
        measured = {name: expected["figures"][name][index] for name in expected["watched"]}
        differing = [f"{name} {read[name]:,}, not {n:,}" for name, n in measured.items() if read.get(name, n) != n]
        if stand_in.version != own.version and differing:
            archived = version_order(own.release) >= _FIRST_ARCHIVED
            advice = f", or first get its nvcc: `ptxwatch toolkits install {own.release}:nvcc`" if archived else ""
            raise WorkError(
                f"nothing was written. A bundle without source needs the ptxas of {own.title}, which cannot be run "
                f"alone. That of {stand_in.title} is the nearest, and it gives {differing[0]}. "
                f"Export with the source{advice}."
            )


def _what_is_assembled(session: RebuildSession, same_ptx: bool) -> str:
    good, bad = session.good.toolkit.title, session.bad.toolkit.title
    if same_ptx:
        return f"Both sides assemble the same PTX, made by {good}."
    return f"The PTX was made by {good} and {bad}. The folders only assemble it, so their front ends play no part."


def _script(
    session: RebuildSession, builds: Sequence[str], sides: Mapping[str, Toolkit], expected: Mapping[str, Any]
) -> Files:
    regression = session.regression
    files = script_files(
        regression.finding.id, regression.arch, session.timeout, builds, sides, regression.bad.recipe.libraries
    )
    return files | {"repro/expected.json": as_json(expected)}


def _unproved(proof: Proof, advice: str = "") -> WorkError:
    return WorkError(
        f"the bundle's repro.sh does not show the regression from a clean folder, so nothing was written. {advice}"
        f"It printed:\n{proof.output.strip()[-2000:]}"
    )


def _disagreements(expected: Mapping[str, Any], proof: Proof) -> list[str]:
    read = {name: [proof.figures[side][name] for side in ("good", "bad")] for name in expected["figures"]}
    return [
        f"repro.sh gave {name} {read[name][0]:,} -> {read[name][1]:,}, where {old:,} -> {new:,} was measured."
        for name, (old, new) in expected["figures"].items()
        if read[name] != [old, new]
    ]
