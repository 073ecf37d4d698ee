"""How a budget of constant memory reads."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ....common.blocks import Block, Paragraph, Table
from ....common.text import counted, listed
from ....db.metrics import CONSTANT_LIMIT
from .budget import Budget, Share

_FIGURES = ("library", "sum", "linked", "headroom")


def room(budget: Budget) -> tuple[bool, int]:
    """Whether it is unknown, and the bytes left. If the link crashed, a sum over the limit still counts."""
    if budget.headroom is None and budget.separate and (budget.sum_bytes or 0) > CONSTANT_LIMIT:
        return False, CONSTANT_LIMIT - (budget.sum_bytes or 0)
    return budget.headroom is None, budget.headroom or 0


def tightest_of(budgets: Sequence[Budget]) -> Budget:
    """Of equals, one that the linker counted, and then the newest."""
    return min(reversed(budgets), key=lambda budget: (room(budget), budget.headroom is None))


def no_budget_sentence(failed_builds: int) -> str:
    if failed_builds:
        return f"{counted(failed_builds, 'build')} failed, so their constant memory is not known. No other uses any."
    return "No stored build has __constant__ data of its own or from a library."


def overview(by_case: Mapping[str, Sequence[Budget]]) -> list[Block]:
    """Each case where it has least room, the tightest case first."""
    tightest = {case: tightest_of(budgets) for case, budgets in by_case.items()}
    rows = [
        [case, budget.toolkit_title, ", ".join(budget.archs), *_figures(budget), failing_toolkits(by_case[case])]
        for case, budget in sorted(tightest.items(), key=lambda item: room(item[1]))
    ]
    title = f"Constant memory where each case has least room, in bytes of {CONSTANT_LIMIT:,}"
    return [Table(title, ["case", "toolkit", "archs", *_FIGURES, "does not build under"], rows)]


def case_sections(case: str, budgets: Sequence[Budget]) -> list[Block]:
    layouts = list(dict.fromkeys(budget.modules for budget in budgets if budget.modules))
    numbers = {layout: f"#{number}" for number, layout in enumerate(layouts, 1)}
    rows = [[b.toolkit_title, ", ".join(b.archs), b.status, *_figures(b), numbers.get(b.modules)] for b in budgets]
    title = f"{case}: constant memory, in bytes of {CONSTANT_LIMIT:,}"
    sections: list[Block] = [Table(title, ["toolkit", "archs", "status", *_FIGURES, "breakdown"], rows)]
    if any(len(budget.modules) > 1 and not budget.separate for budget in budgets):
        sections.append(
            Paragraph("The modules are not linked, so each has the whole limit. Headroom is the fullest's.")
        )
    failures: dict[str, list[str]] = {}
    for budget in budgets:
        if budget.status != "ok":
            failures.setdefault(f"on {', '.join(budget.archs)}: {_trouble(budget)}", []).append(budget.toolkit_title)
    sections += [Paragraph(f"{', '.join(toolkits)} {text}") for text, toolkits in failures.items()]
    if layouts:
        header = ["module", "symbol", "from", *numbers.values()]
        sections.append(Table("By module and symbol", header, _rows(layouts), key_columns=3))
    return sections


def _figures(budget: Budget) -> list[int | None]:
    return [budget.library_bytes, budget.sum_bytes, budget.linked_bytes, budget.headroom]


def failing_toolkits(budgets: Sequence[Budget]) -> str:
    return listed(budget.toolkit_title for budget in budgets if budget.status != "ok")


def _trouble(budget: Budget) -> str:
    if budget.headroom is not None and budget.headroom < 0:
        over = [share.module for share in budget.modules if (share.bytes or 0) > CONSTANT_LIMIT]
        text = f"{listed(over) if budget.linked_bytes is None else 'the link'} is {-budget.headroom:,} bytes over."
        if budget.linked_bytes and budget.sum_bytes and budget.linked_bytes > budget.sum_bytes:
            text += f" The linker counts {budget.linked_bytes - budget.sum_bytes:,} bytes more than the modules hold."
    else:
        text = f"{budget.status} ({budget.reason})."
        if budget.separate and (excess := (budget.sum_bytes or 0) - CONSTANT_LIMIT) > 0:
            text += f" The sum is {excess:,} bytes over, before anything that the linker would merge or drop."
    does = "links" if budget.separate else "builds"
    if budget.built_by:
        return f"{text} It {does} under {', '.join(budget.built_by)}."
    where = " on all these archs" if len(budget.archs) > 1 else ""
    return f"{text} It {does} under no toolkit that was measured{where}."


def _rows(layouts: Sequence[Sequence[Share]]) -> list[list[object]]:
    rows: list[list[object]] = []
    for module in dict.fromkeys(share.module for layout in layouts for share in layout):
        shares = [next((share for share in layout if share.module == module), None) for layout in layouts]
        sizes: list[Counter[tuple[str, str]]] = [Counter() for _ in shares]
        for size, share in zip(sizes, shares, strict=True):
            if share is None:
                continue
            for symbol in share.symbols:
                size[symbol.name, "library" if symbol.from_library else "own"] += symbol.bytes
            if share.unnamed_bytes:
                size["(in no symbol)", ""] = share.unnamed_bytes
        rows.append([module, "(all)", "", *(share and share.bytes for share in shares)])
        # A symbol that a module's list lacks takes no bytes, but only if there is a list.
        absent = [0 if share and (share.symbols or share.bytes == 0) else None for share in shares]
        for key, _ in sum(sizes, Counter()).most_common():
            rows.append([module, *key, *(size.get(key, other) for size, other in zip(sizes, absent, strict=True))])
    return rows
