"""Step 4: what changed in the kernel's code, and at which source lines."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ...collector.names.naming import function_name
from ...collector.readers.graph import callees
from ...collector.readers.ptx import Ptx
from ...collector.toolkits.disassembler import Disassembler
from ...common.errors import WorkError
from ...db.lines import Chain, Frame, LineReport
from ...db.metrics import METRICS, KernelFigures
from ...db.records import LINKED, Measurement
from ..lines.chains import own_symbol
from ..lines.find import Refused, analyse_lines
from ..rebuild.session import RebuildSession, Trial
from ..rebuild.stored_build import BuildInputs
from .code import NormalisedCode, compare_code, declared_bytes, ptx_code
from .machine_code import MachineCode, compare_machine_code, disassemblers_for, machine_code
from .result import Count, Differences, LineChange

_MOST_ROWS = 20
_LONGEST_MESSAGE = 400


def find_differences(session: RebuildSession) -> tuple[Differences, WorkError | None]:
    """The differences, and an error if they lack a part that another try may give."""
    good, bad = session.sides()
    labels = good.toolkit.title, bad.toolkit.title
    old, new = (_ptx(session, side) for side in (good, bad))
    result = Differences(
        ptx=compare_code(old, new, labels) if old and new else None,
        declared=_largest(_counts(declared_bytes(old), declared_bytes(new))) if old and new else (),
        constants=_constants(session, good, bad),
        messages=_new_messages(session, good, bad),
        notes=() if old and new else ("There is no PTX from both sides to compare.",),
    )
    if not all(session.regression.kernel_in(side.compiled.result) for side in (good, bad)):
        return result, None
    try:
        disassemblers = disassemblers_for(good.toolkit, bad.toolkit, session.downloading)
        with session.threads() as threads:
            stored = session.regression.good, session.regression.bad
            sides = threads.map(lambda *side: _machine_code(session, *side), stored, (good, bad), disassemblers)
            (old_sass, old_lines), (new_sass, new_lines) = sides
    except Refused as error:
        return result.model_copy(update={"notes": (*result.notes, f"There is no SASS to compare: {error}.")}), None
    except WorkError as error:
        return result, WorkError(f"SASS and source lines are missing: {error}")
    sass, by_class = compare_machine_code(old_sass, new_sass, labels)
    update = {"sass": sass, "by_class": by_class}
    if old_lines is None or new_lines is None:
        notes = ["There are no source lines, as the kernel does not build with -lineinfo."]
        return result.model_copy(update=update | {"notes": (*result.notes, *notes)}), None
    notes = [
        f"With -lineinfo, which the source lines need, {label} gives {', '.join(report.differences)}. "
        "So its lines describe other code than was measured."
        for label, report in zip(labels, (old_lines, new_lines), strict=True)
        if report.differences
    ]
    lines = {
        "pressure": _rises(_pressure(old_lines), _pressure(new_lines), None) if old_lines.pressure else (),
        "local": _rises(_traffic(old_lines), _traffic(new_lines), 0),
        "notes": tuple(dict.fromkeys([*result.notes, *notes, *old_lines.notes, *new_lines.notes])),
    }
    return result.model_copy(update=update | lines), None


def _ptx(session: RebuildSession, side: Trial) -> NormalisedCode | None:
    """The PTX of the kernel and its callees, or of every function for a finding about a whole case."""
    kernel = session.regression.kernel_in(side.compiled.result)
    good, bad = (
        {module.name for module in each.compiled.modules if module.ptx} for each in (session.good, session.bad)
    )
    modules = [module for module in side.compiled.modules if module.name in (good & bad) - {LINKED}]
    named = session.regression.finding.module
    if named not in (None, LINKED) and not session.regression.bad.recipe.separate:
        modules = [module for module in modules if module.name == named]
    # A function that several modules define is taken from the kernel's own.
    readers = [Ptx(module.ptx or "") for module in sorted(modules, key=lambda module: module.name == named)]
    homes = {name: reader for reader in readers for name in reader.calls}
    names = set(homes)
    if kernel:
        if kernel.symbol not in homes:
            return None
        names &= callees({name: reader.calls[name] for name, reader in homes.items()}, kernel.symbol) - {kernel.symbol}
    functions = [("kernel", homes[kernel.symbol].body(kernel.symbol))] if kernel else []
    functions += sorted(((function_name(name), homes[name].body(name)) for name in sorted(names)), key=lambda f: f[0])
    return ptx_code(functions) if functions else None


def _machine_code(
    session: RebuildSession, stored: BuildInputs, side: Trial, disassembler: Disassembler
) -> tuple[MachineCode, LineReport | None]:
    kernel = session.regression.kernel_in(side.compiled.result)
    assert kernel is not None
    code = machine_code(session.runner, disassembler, side.compiled, kernel)
    marked = session.trial(side.toolkit, ["-lineinfo"]).compiled
    if session.was_cut_short(marked):
        raise WorkError(f"the build with -lineinfo was cut short: {marked.result.reason}")
    if (again := session.regression.kernel_in(marked.result)) is None:
        return code, None
    return code, analyse_lines(session.runner, stored, marked, again, _figures(kernel), disassembler, most_lines=None)


def _figures(kernel: Measurement) -> dict[str, int | None]:
    return {name: getattr(kernel, name) for name in METRICS}


def _own_frame(chain: Chain) -> Frame:
    """The innermost line of the case's own files, if it has any."""
    return next((frame for frame in chain if frame.text is not None), chain[0])


def _pressure(report: LineReport) -> Iterator[tuple[Frame, int]]:
    seen = set()
    for line in report.pressure:
        frame = _own_frame(line.chain)
        if _place(frame) not in seen:
            seen.add(_place(frame))
            yield frame, line.live_registers


def _traffic(report: LineReport) -> Iterator[tuple[Frame, int]]:
    return ((_own_frame(line.chain), line.load_bytes + line.store_bytes) for line in report.local)


def _place(frame: Frame) -> str:
    """A toolkit's header counts as a whole, as one line number holds different code in two versions of it."""
    if frame.file is None:
        return f"({frame.function})"
    return frame.file if frame.text is None else f"{frame.file}:{frame.line}"


def _rises(
    good: Iterable[tuple[Frame, int]], bad: Iterable[tuple[Frame, int]], absent: int | None
) -> tuple[LineChange, ...]:
    """`absent` is the figure of a line that the good side lacks. If unknown, only a new peak counts as a rise.

    Lines above the good side's peak come first: below it, a rise costs no register.
    """
    before, after, frames = Counter[str](), Counter[str](), dict[str, Frame]()
    for totals, lines in ((after, bad), (before, good)):
        for frame, figure in lines:
            totals[_place(frame)] += figure
            frames.setdefault(_place(frame), frame)
    floor = max(before.values(), default=0) if absent is None else absent
    rises = {place: rise for place, figure in after.items() if (rise := figure - before.get(place, floor)) > 0}
    return tuple(
        LineChange(
            place=place,
            function=frames[place].function,
            text=frames[place].text,
            good=before.get(place, absent),
            bad=after[place],
        )
        for place in sorted(rises, key=lambda place: (after[place] <= floor, -rises[place]))[:_MOST_ROWS]
    )


def _constants(session: RebuildSession, good: Trial, bad: Trial) -> tuple[Count, ...]:
    if session.regression.record is KernelFigures:
        return ()
    old, new = ({module.name: module for module in side.compiled.result.figures.modules} for side in (good, bad))
    counts = []
    for name in sorted(old.keys() & new.keys()):
        if None in (old[name].constant_bytes, new[name].constant_bytes):
            continue
        counts.append(Count(name=f"all of {name}", good=old[name].constant_bytes, bad=new[name].constant_bytes))
        if name == LINKED and not (old[name].constants and new[name].constants):
            continue  # A link that fails gives only its total.
        before, after = Counter[str](), Counter[str]()
        for sizes, module in ((before, old[name]), (after, new[name])):
            for constant in module.constants:
                sizes[function_name(own_symbol(constant.symbol))] += constant.size
        counts += _counts(before, after, f" in {name}")
    return _largest(counts)


def _counts(good: Counter[str], bad: Counter[str], where: str = "") -> list[Count]:
    return [Count(name=name + where, good=good[name], bad=bad[name]) for name in sorted(good | bad)]


def _largest(counts: Iterable[Count]) -> tuple[Count, ...]:
    return tuple(sorted((each for each in counts if each.rise), key=lambda each: -abs(each.rise or 0))[:_MOST_ROWS])


def _new_messages(session: RebuildSession, good: Trial, bad: Trial) -> tuple[str, ...]:
    def messages(side: Trial) -> dict[str, str]:
        result = side.compiled.result
        kernel = session.regression.kernel_in(result)
        found = kernel.advisories if kernel else [each for each in result.figures.diagnostics if each.level == "error"]
        said = {(kernel and each.code) or each.message: each.message for each in found}
        return said or ({result.reason: result.reason} if result.reason else {})

    known, sources = messages(good), f"{session.regression.bad.sources()}/"
    new = [text.replace(sources, "")[:_LONGEST_MESSAGE] for key, text in messages(bad).items() if key not in known]
    return tuple(new[:_MOST_ROWS])
