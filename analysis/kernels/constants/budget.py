"""A case's budget of constant memory: who uses the 64 KiB, and how much is left."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from ....collector.names import function_name
from ....common.arch import arch_order
from ....common.compilers import toolkit_title
from ....db.builds import StoredBuild
from ....db.metrics import CONSTANT_LIMIT
from ....db.records import LINKED, Module

_name = lru_cache(maxsize=2**14)(function_name)


@dataclass(frozen=True)
class Symbol:
    name: str
    bytes: int
    from_library: bool


@dataclass(frozen=True)
class Share:
    """One module's part."""

    module: str
    bytes: int | None
    unnamed_bytes: int | None
    """In no symbol: padding and the compiler's own data. Unknown if the total is."""
    symbols: tuple[Symbol, ...]


@dataclass(frozen=True)
class Budget:
    """Under one toolkit, for archs that agree in every figure."""

    toolkit: str
    version: str
    compiler: str
    archs: tuple[str, ...]
    status: str
    reason: str | None
    separate: bool
    """Whether the modules are linked and share one limit. Otherwise each has its own."""
    modules: tuple[Share, ...]
    library_bytes: int | None
    sum_bytes: int | None
    linked_bytes: int | None
    headroom: int | None
    """Negative when over. Unknown when the tool that holds the limit gave no total."""
    built_by: tuple[str, ...] = ()
    """The toolkits under which the case does build on all these archs."""

    @property
    def toolkit_title(self) -> str:
        return toolkit_title(self.toolkit, self.compiler, brief=True)


def budgets(builds: Iterable[StoredBuild], modules: Mapping[int, Sequence[Module]], separate: bool) -> list[Budget]:
    """For the builds of one revision: oldest toolkit first, a budget for each arch."""
    ordered = sorted(builds, key=lambda build: (build.toolkit.order, arch_order(build.arch)))
    return [_budget(build, modules[build.id], separate) for build in ordered]


def folded(shown: Iterable[Budget], everything: Iterable[Budget]) -> list[Budget]:
    """Joins the archs that agree, and finds in `everything` the toolkits that do build them."""
    good: dict[str, set[str]] = {}
    for budget in everything:
        if budget.status == "ok":
            good.setdefault(budget.toolkit, set()).update(budget.archs)
    alike: dict[Budget, list[Budget]] = {}
    for budget in shown:
        # A linker's message can name the arch.
        alike.setdefault(replace(budget, archs=(), reason=None), []).append(budget)
    joined = []
    for group in alike.values():
        archs = tuple(arch for budget in group for arch in budget.archs)
        built_by = tuple(toolkit for toolkit, built in good.items() if built.issuperset(archs))
        joined.append(replace(group[0], archs=archs, built_by=built_by))
    return joined


def _budget(build: StoredBuild, modules: Sequence[Module], separate: bool) -> Budget:
    shares = tuple(_share(module) for module in modules if module.name != LINKED)
    link = next((module for module in modules if module.name == LINKED), None)
    known = [share.bytes for share in shares if share.bytes is not None]
    complete = bool(shares) and len(known) == len(shares)
    itemized = complete and all(share.symbols or not share.bytes for share in shares)
    separate, fullest = separate or link is not None, max(known, default=0)
    linked = link.constant_bytes if link else None
    a_module_decides = link is None and (fullest > CONSTANT_LIMIT or (complete and not separate))
    total = fullest if a_module_decides else linked
    return Budget(
        build.toolkit.label,
        build.toolkit.version,
        build.toolkit.compiler,
        (build.arch,),
        build.status,
        build.reason,
        separate,
        shares,
        library_bytes=sum(s.bytes for share in shares for s in share.symbols if s.from_library) if itemized else None,
        sum_bytes=sum(known) if complete else None,
        linked_bytes=linked,
        headroom=None if total is None else CONSTANT_LIMIT - total,
    )


def _share(module: Module) -> Share:
    symbols = [Symbol(_name(constant.symbol), constant.size, constant.from_library) for constant in module.constants]
    symbols.sort(key=lambda symbol: (-symbol.bytes, symbol.name))
    size = module.constant_bytes
    unnamed = None if size is None else max(0, size - sum(symbol.bytes for symbol in symbols))
    return Share(module.name, size, unnamed, tuple(symbols))
