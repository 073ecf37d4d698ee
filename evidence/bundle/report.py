"""What a report says, apart from how it is shown."""

import re
import shlex
from collections.abc import Iterator, Sequence
from functools import partial

from ...common.blocks import Block, Listing, Paragraph, Table
from ...common.text import counted
from ...db.finding_record import ArchDetail, Side
from ..investigate.investigation import TITLES, Investigation
from ..rebuild.samples import NOT_OBTAINED, Untried
from ..rebuild.session import RebuildSession
from ..replay.report import kernel_blocks
from ..timing import timing_blocks
from .contents import RunnablePart
from .course import Move, smaller_loss
from .pages import BundleReport
from .privacy import Clean, each_string
from .summary import summary_of, without_edits, workaround_title

PTX_REVEALS = (
    "PTX and SASS still reveal the algorithm, instruction by instruction, and can be assembled and run. "
    "They hold the names and signatures of kernels, functions and variables, every constant and initialised table, "
    "strings (printf formats, and the text and file names of asserts), inline assembly and, if built with "
    "-lineinfo or -G, file names, line numbers and the names of types and local variables."
)

# k.cu(3): error: static assertion failed with "..."        k.cu:3:2: error: #error ...
_FRONT_END_MESSAGE = re.compile(r"\S+(?:\(\d+\)|:\d+(?::\d+)?): (?:\w+ )?(?:error|warning)\b.*", re.IGNORECASE)
_MOST_FILES_LISTED = 200
_MOST_LINES_SHOWN = 150
_MOST_WORKAROUNDS = 12


def report_of(
    session: RebuildSession, known: Investigation, contents: RunnablePart, title: str, moves: Sequence[Move]
) -> BundleReport:
    known, no_source = _without_our_errors(known), contents.source is None
    if no_source and known.differences:
        stripped = known.differences.model_copy(update={"pressure": (), "local": ()})
        known = known.model_copy(update={"differences": stripped})
    chapters = [
        ("Reproduce", [*_reproduce(contents), *_how_to_measure(session)]),
        ("Blame", known.blocks("blame")),
        ("What changed", known.blocks("differences", diffs=False)),
        ("Workarounds", list(_workarounds(known, contents))),
        (TITLES["reduction"], list(_reduction(known, contents))),
        ("Versions", [*known.blocks("confirmation"), *known.blocks("bisection")]),
        ("Archs", [_archs(session)]),
        ("Run time", _run_time(known, no_source)),
        ("Exact commands and versions", list(_commands(session, contents))),
        ("In this bundle", list(_inventory(contents))),
    ]
    report = BundleReport(
        title, list(summary_of(session, known, moves, no_source)), [each for each in chapters if each[1]]
    )
    # A front end's message may hold any text of the source.
    return each_string(report, partial(_FRONT_END_MESSAGE.sub, "an error in the front end")) if no_source else report


def _without_our_errors(known: Investigation) -> Investigation:
    """Why an install or a step failed on the reporter's machine means nothing to the reader."""

    def plain(untried: Untried) -> Untried:
        if untried.why.startswith(NOT_OBTAINED):
            return untried.model_copy(update={"why": "not available to the reporter", "lasting": False})
        return untried if untried.lasting else untried.model_copy(update={"why": "it could not be built here"})

    update: dict[str, object] = {
        "problems": dict.fromkeys(known.problems, "it could not be done on the reporter's machine.")
    }
    for step in ("confirmation", "bisection"):
        if result := getattr(known, step):
            update[step] = result.model_copy(update={"untried": tuple(map(plain, result.untried))})
    return known.model_copy(update=update)


def _reproduce(contents: RunnablePart) -> Iterator[Block]:
    good, bad = (contents.toolkits[side] for side in ("good", "bad"))
    holding = "ptxas" if contents.source is None else "nvcc or libnvrtc"
    ways = [
        (f"./repro.sh cuda-{good.release} cuda-{bad.release}", f"two toolkit folders, with {holding}"),
        ("./repro.sh --fetch toolkits", "downloads both into that folder, with pip or conda"),
        ("./repro.sh --images GOOD BAD", "two of NVIDIA's -devel images"),
    ]
    if contents.reduced:
        ways.append((f"./repro.sh --reduced cuda-{good.release} cuda-{bad.release}", "the reduced source"))
    width = max(len(command) for command, _ in ways)
    yield Listing("Any of these", "\n".join(f"{command:{width}}  # {what}" for command, what in ways), "sh")
    yield Paragraph("It needs bash and Python 3, and no GPU. Status: 0 reproduced, 1 not reproduced, 2 could not run.")
    yield Listing("What it printed with two folders, from a clean copy of this bundle", contents.proof.output.strip())


def _how_to_measure(session: RebuildSession) -> list[Block]:
    if not session.regression.about_a_run:
        return []
    toolkits = " ".join(f"--toolkit {side.toolkit.version}" for side in (session.good, session.bad))
    what = (
        "The script proves the machine code, and not what it does on a GPU. That was measured on launches of the "
        "reporter's program, whose data, arguments and environment are not in this bundle. Run time, below, has the "
        "grid and the block. With a program that launches the kernel, this measures it again:"
    )
    return [Paragraph(what), Listing("", f"ptxwatch replay --source FILE {toolkits} -- PROGRAM ARGUMENTS", "sh")]


def _run_time(known: Investigation, no_source: bool) -> list[Block]:
    replayed = [block for replay in known.replays for block in kernel_blocks(replay)]
    if replayed and not known.timing:
        return replayed
    return [*timing_blocks(without_edits(known.timing) if no_source else known.timing), *replayed]


def _workarounds(known: Investigation, contents: RunnablePart) -> Iterator[Block]:
    useful = known.useful_workarounds[:_MOST_WORKAROUNDS]
    if contents.source is None and known.workarounds:
        rows = [
            [each.outcome, workaround_title(each, True), each.effect, "; ".join(each.costs) or None] for each in useful
        ]
        if rows:
            yield Table("Workarounds, best first", ["outcome", "change", "effect", "cost"], rows)
        yield Paragraph(f"Compiled {counted(len(known.workarounds.tried), 'change')}.")
        return
    yield from (block for block in known.blocks("workarounds") if not isinstance(block, Listing))
    if path := next((contents.patches[each.name] for each in useful if each.name in contents.patches), None):
        yield Listing(f"patch -d source -p1 < {shlex.quote(path)}", Clean.of(contents.files[path]), "diff")


def _reduction(known: Investigation, contents: RunnablePart) -> Iterator[Block]:
    if contents.reduced and known.reduction:
        yield from (block for block in known.blocks("reduction") if not isinstance(block, Listing))
        if known.reduction.lines_after <= _MOST_LINES_SHOWN:
            yield from (
                Listing(f"reduced/{name}", Clean.of(text), "cuda") for name, text in contents.reduced.files.items()
            )


def _archs(session: RebuildSession) -> Table:
    def figure(side: Side | None) -> str | None:
        return side and f"{side.version}: {session.regression.figure(session.regression.as_recorded(side))}"

    def verdict(arch: ArchDetail) -> str:
        return "slightly worse" if smaller_loss(session.regression, arch) else arch.verdict

    rows = [
        [each.arch, verdict(each), figure(each.before), figure(each.after), figure(each.latest)]
        for each in session.regression.finding.per_arch
    ]
    return Table("As measured on each arch", ["arch", "verdict", "before", "after", "latest"], rows)


def _commands(session: RebuildSession, contents: RunnablePart) -> Iterator[Block]:
    yield Listing(contents.commands.how, "\n".join(contents.commands.lines), "sh")
    sides = [session.good.toolkit_as_run, session.bad.toolkit_as_run]
    rows: list[Sequence[object]] = [
        ["compiler", *(side.title for side in sides)],
        ["host compiler", *(each.host_compiler_used for each in sides)],
        ["-std", *(trial.compiled.result.std for trial in (session.good, session.bad))],
        ["from", *({"path": "a local installation"}.get(each.source, each.source) for each in sides)],
    ]
    names = {name for each in sides for name in each.parts if re.match("cuda|nvidia|libcurand|image", name)}
    # An image's name may hold the address of a private registry, and its digest says enough.
    rows += [[name, *(each.parts.get(name, "").rpartition("@")[2] or None for each in sides)] for name in sorted(names)]
    yield Table("Toolkits", ["", "good", "bad"], rows)


def _inventory(contents: RunnablePart) -> Iterator[Block]:
    places = {
        "source/": "the source as it was measured",
        "reduced/": "a smaller source with the same regression",
        "good/": "PTX, SASS and logs of the good side",
        "bad/": "the same of the bad side",
        "diff/": "normalised differences of the PTX and the SASS",
        "workarounds/": "patches, each of which was compiled",
        "repro/": "what repro.sh uses: a reader of logs, and a driver for NVRTC",
    }
    rows = [[place, what] for place, what in places.items() if any(name.startswith(place) for name in contents.files)]
    rows += [["figures.csv, figures.json", "every toolkit and arch"], ["MANIFEST.json, SHA256SUMS", "each file's hash"]]
    yield Table("Files", ["path", "what"], rows)
    if source := contents.source:
        listed = [[f"source/{name}", len(text.splitlines())] for name, text in source.files.items()]
        yield Table(f"Source files ({len(listed):,})", ["file", "lines"], listed[:_MOST_FILES_LISTED])
        if len(listed) > _MOST_FILES_LISTED:
            yield Paragraph("MANIFEST.json lists the others.")
        if source.changed:
            yield Paragraph(f"Paths of the reporter's machine were replaced in {', '.join(source.changed)}.")
    else:
        yield Paragraph(f"This bundle holds no source. {PTX_REVEALS}")
    yield from map(Paragraph, contents.notes)
