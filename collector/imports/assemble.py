"""One imported build from all of its records. The order in which they were imported makes no difference."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter

from ...db.builds import BuildResult
from ...db.recipe import digest
from ...db.records import Diagnostic, Figures, KernelName, Measurement, Module, Producer
from ..names import kernel_name
from ..readers.cubin import USER_BANK
from ..readers.diagnostics import refused_constant_bytes
from .ledger import write_ledger
from .sightings import Banks, BinarySighting, ModuleSighting, Record, Sighting

MODULE = "imported"
"""Of every kernel: neither a log nor a fatbin says which source a kernel came from."""

_BEST_FIRST: tuple[Producer, ...] = ("nvlink", "ptxas", "cubin", "cuobjdump", "unlinked cubin")
_figures = attrgetter(
    *("registers", "stack", "cumulative_stack", "spill_stores", "spill_loads", "smem", "cmem", "barriers"),
    *("max_threads", "required_threads", "code_size"),
)
"""What tells two kernels of one name apart. Stored names of modules are digests of it."""
_LONGEST_REASON = 300


@dataclass(frozen=True)
class Assembled:
    result: BuildResult
    namesakes: list[str]
    """The names that came with several sets of figures. Each set is a kernel of its own."""


def assemble(records: Collection[Record], name_of: Callable[[str], KernelName]) -> Assembled:
    others = [record for record in records if type(record) is not Sighting]
    diagnostics = tuple(record for record in others if isinstance(record, Diagnostic))
    if error := first_error(diagnostics):
        return Assembled(_failed(error, diagnostics, records), [])

    binaries = {record.name: dict(record.device_code) for record in others if isinstance(record, BinarySighting)}
    # A binary names all its kernels, so beside one a warning is about a known kernel or a device function.
    sightings = [each for each in records if type(each) is Sighting and not (binaries and each.registers is None)]
    ledger, banks = write_ledger(records), cache(_as_dict)
    measurements, names, namesakes = [], [], []
    for name, kernels in _by_name(sightings, name_of):
        for kernel in kernels:
            # Nothing says which namesake is which under another toolkit, so only equal figures share a history.
            module = MODULE if len(kernels) == 1 else f"#{digest(_figures(kernel))[:8]}"
            measurements.append(_measurement(kernel, module, banks(kernel.cmem)))
            names.append(name)
        if len(kernels) > 1:
            namesakes.append(name.brief)

    modules = _modules([record for record in others if isinstance(record, ModuleSighting)])
    whole = Figures(tuple(measurements), tuple(modules), diagnostics)
    return Assembled(BuildResult("ok", None, whole, tuple(names), log=ledger, device_code=binaries or None), namesakes)


def _measurement(kernel: Sighting, module: str, cmem: dict[int, int] | None) -> Measurement:
    return Measurement(
        kernel.symbol,
        module,
        kernel.producer,
        registers=kernel.registers,
        stack=kernel.stack,
        cumulative_stack=kernel.cumulative_stack,
        spill_stores=kernel.spill_stores,
        spill_loads=kernel.spill_loads,
        smem=kernel.smem,
        cmem=cmem,
        barriers=kernel.barriers,
        max_threads=kernel.max_threads,
        required_threads=kernel.required_threads,
        code_size=kernel.code_size,
        code_hash=kernel.code_hash,
        advisories=kernel.advisories,
    )


def _as_dict(banks: Banks | None) -> dict[int, int] | None:
    return None if banks is None else dict(banks)


def _by_name(
    sightings: Sequence[Sighting], name_of: Callable[[str], KernelName]
) -> Iterator[tuple[KernelName, list[Sighting]]]:
    """Most names come once, and a list for each would be much of a large import's memory."""
    names = [name_of(sighting.symbol) for sighting in sightings]
    uses = Counter(name.full for name in names)
    repeated: dict[str, list[Sighting]] = defaultdict(list)
    for name, sighting in zip(names, sightings, strict=True):
        if uses[name.full] == 1:
            yield name, [sighting]
        else:
            repeated[name.full].append(sighting)
    for alike in repeated.values():
        yield name_of(alike[0].symbol), _distinct(alike)


def first_error(records: Iterable[Record]) -> Diagnostic | None:
    """With one, the build failed, whatever else it printed."""
    return next((each for each in records if isinstance(each, Diagnostic) and each.level == "error"), None)


def _failed(error: Diagnostic, diagnostics: tuple[Diagnostic, ...], records: Collection[Record]) -> BuildResult:
    """Like one that was compiled here, it has no kernels: those that came before the error are not the product's."""
    refused = next(filter(None, map(refused_constant_bytes, diagnostics)), None)
    figures = Figures((), (Module(MODULE, constant_bytes=refused),) if refused else (), diagnostics)
    return BuildResult("failed", error.message[:_LONGEST_REASON], figures, log=write_ledger(records))


def _distinct(sightings: list[Sighting]) -> list[Sighting]:
    """One for each set of figures from the best producer. Figures of two producers are never mixed, but for a link."""
    sightings = [sighting for sighting in sightings if sighting.registers is not None] or sightings
    best = min((sighting.producer for sighting in sightings), key=_BEST_FIRST.index)
    kernels = _merged([sighting for sighting in sightings if sighting.producer == best])
    if best != "nvlink":
        return kernels
    assembled = _merged([sighting for sighting in sightings if sighting.producer == "ptxas"])
    if len(kernels) != 1 or len(assembled) != 1:
        return kernels
    own = {name: getattr(assembled[0], name) for name in ("spill_stores", "spill_loads", "barriers", "advisories")}
    return [kernels[0]._replace(**own)]


def _merged(sightings: list[Sighting]) -> list[Sighting]:
    """A template that many sources instantiate comes many times, and a record that was cut may come again whole."""
    alike: dict[tuple[object, ...], list[Sighting]] = defaultdict(list)
    for sighting in sorted(sightings, key=lambda sighting: sighting.symbol):
        alike[_figures(sighting)].append(sighting)
    for figures in _cut_copies(list(alike)):
        alike.pop(figures, None)
    return [
        first._replace(
            code_hash=first.code_hash if all(other.code_hash == first.code_hash for other in others) else None,
            advisories=tuple(sorted({a for each in (first, *others) for a in each.advisories}, key=repr)),
        )
        for first, *others in alike.values()
    ]


def _cut_copies(sets: list[tuple[object, ...]]) -> Iterator[tuple[object, ...]]:
    """How each set of figures would look if it had been cut in the way that some other set is."""
    cuts = {_unknown_in(figures) for figures in sets}
    for figures in sets:
        unknown = _unknown_in(figures)
        for cut in cuts:
            if cut > unknown:
                yield tuple(None if index in cut else figure for index, figure in enumerate(figures))


def _unknown_in(figures: tuple[object, ...]) -> frozenset[int]:
    return frozenset(index for index, figure in enumerate(figures) if figure is None)


def _modules(sightings: list[ModuleSighting]) -> Iterator[Module]:
    """Constants are judged under the name of the module's first kernel, so that two sources are never compared."""
    if len({(sighting.gmem, sighting.cmem) for sighting in sightings}) == 1:
        yield Module(MODULE, sightings[0].gmem, dict(sightings[0].cmem))
    by_name: dict[str, set[tuple[int, Banks]]] = defaultdict(set)
    for sighting in sightings:
        by_name[f"module of {kernel_name(sighting.kernel).short}"].add((sighting.gmem, sighting.cmem))
    for name, ((gmem, cmem), *others) in by_name.items():
        if not others and (size := dict(cmem).get(USER_BANK)):
            yield Module(name, gmem, dict(cmem), size)
