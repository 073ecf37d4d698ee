"""A check's outcome, with what several builds share said once."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

from ...analysis.compare.upgrade import UpgradeVerdict
from ...analysis.rules import LAUNCH
from ...common.errors import WorkError
from ...common.text import counted, listed
from .state import BuildKey
from .verdicts import CheckOutcome, Item, Judgement

Verdict = Literal["passed", "failed", "incomplete"]
OF_UPGRADE: dict[str, Verdict] = {"blocked": "failed", "worse": "failed", "incomplete": "incomplete", "clear": "passed"}
_EXIT_STATUS: dict[Verdict, int] = {"passed": 0, "failed": 1, "incomplete": WorkError.exit_status}


class Location(NamedTuple):
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        return ":".join(str(part) for part in self if part)


class Entry(NamedTuple):
    item: Item
    """The first of those that differ only in their build."""
    builds: Sequence[BuildKey]
    location: Location

    @property
    def subject(self) -> str:
        item = self.item
        return " / ".join(filter(None, (item.build.case, item.kernel or item.module)))

    @property
    def targets(self) -> str:
        return listed(key.target for key in self.builds)


@dataclass(frozen=True)
class Report:
    against: str
    entries: Sequence[Entry]
    """Regressions first, worst first."""
    judgement: Judgement
    acceptable: bool
    """Whether --accept would change the baseline that was used."""
    upgrades: Sequence[UpgradeVerdict] = ()
    """Against a toolkit, the verdict on the move to each of the others."""

    def of(self, *outcomes: CheckOutcome) -> list[Entry]:
        return [entry for entry in self.entries if entry.item.outcome in outcomes]

    def let_through(self, had_baseline: bool) -> list[Entry]:
        """What --accept tells of. For a first baseline, that is only the kernels that cannot launch."""
        return [entry for entry in self.of("regression", "minor") if had_baseline or entry.item.kind == LAUNCH]

    @property
    def verdict(self) -> Verdict:
        of_upgrades = {OF_UPGRADE[upgrade.outcome] for upgrade in self.upgrades}
        if self.of("regression") or "failed" in of_upgrades:
            return "failed"
        return "incomplete" if self.judgement.problems or "incomplete" in of_upgrades else "passed"

    @property
    def status(self) -> int:
        return _EXIT_STATUS[self.verdict]

    @property
    def headline(self) -> str:
        kernels = {(key.case, module, kernel) for key, module, kernel in self.judgement.checked}
        builds = {key for key, _, _ in self.judgement.checked}
        scope = f"{counted(len(kernels), 'kernel')} in {counted(len(builds), 'build')} checked against {self.against}."
        if self.verdict == "passed":
            return f"Passed: nothing new. {scope}"
        if self.verdict == "incomplete":
            return f"Incomplete: not all could be checked. {scope}"
        items = [entry.item for entry in self.of("regression")]
        regressions = {(item.build.case, item.module, item.kernel, item.kind) for item in items}
        if not regressions:
            failed = (upgrade for upgrade in self.upgrades if OF_UPGRADE[upgrade.outcome] == "failed")
            moves = listed(f"the move to {upgrade.move.after.title} is {upgrade.outcome}" for upgrade in failed)
            return f"Failed: {moves}. {scope}"
        return f"Failed: {counted(len(regressions), 'regression')}. {scope}"

    @property
    def advice(self) -> str | None:
        if not self.acceptable or any(entry.item.kind == "build" for entry in self.entries):
            return None
        if any(entry.item.kind == LAUNCH for entry in self.of("regression")):
            return "No baseline excuses a kernel that cannot launch. If it gets another block size, declare that."
        if self.of("regression"):
            return "If this is intended, run `ptxwatch check --accept` and commit the baseline."
        if self.of("better", "added"):
            return "Run `ptxwatch check --accept` to hold later changes to these figures."
        return None

    def records(self) -> list[dict[str, Any]]:
        """Flat objects, whose `record` says what each is. A change has one for each build."""
        summary = {"verdict": self.verdict, "status": self.status, "against": self.against, "text": self.headline}
        rows = [{"record": "summary", **summary, "compared": self.judgement.compared}]
        for item, builds, location in self.entries:
            what = {"kernel": item.kernel, "module": item.module, "outcome": item.outcome, "kind": item.kind}
            what |= {"severity": item.severity and str(item.severity), "text": item.text, **location._asdict()}
            for key in builds:
                version, _, compiler = key.toolkit.partition(":")
                where = {"case": key.case, "version": version, "compiler": compiler, "arch": key.arch}
                rows.append({"record": "change", **where, **what})
        rows += [upgrade.record() for upgrade in self.upgrades]
        rows += [{"record": "problem", "text": text} for text in self.judgement.problems]
        return rows + [{"record": "note", "text": text} for text in self.judgement.notes]


def make_report(against: str, judgement: Judgement, locate: Callable[[Item], Location], acceptable: bool) -> Report:
    groups: dict[Item, list[Item]] = defaultdict(list)
    for item in judgement.items:
        apart_from_its_build = item._replace(build=item.build._replace(toolkit="", arch=""))
        groups[apart_from_its_build].append(item)
    entries = [Entry(items[0], [item.build for item in items], locate(items[0])) for items in groups.values()]
    outcomes = get_args(CheckOutcome)
    entries.sort(key=lambda entry: (outcomes.index(entry.item.outcome), -(entry.item.severity or 0), entry.subject))
    return Report(against, entries, judgement, acceptable)
