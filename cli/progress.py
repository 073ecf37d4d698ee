"""Shows a long job's progress on standard error: bars on a terminal, occasional lines in a log."""

import threading
from collections.abc import Sequence
from typing import Self

from rich import progress as bars
from rich.console import Console
from rich.table import Column

from ..collector.build.progress import Progress
from ..common.text import listed, one_line, rough_time, terminal_text
from ..db.finding_record import Finding

_SECONDS_BETWEEN_LINES = 15
_MOST_BUILDS_NAMED = 2


class TerminalProgress(Progress):
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        text = bars.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1))
        self._bars = bars.Progress(
            bars.BarColumn(bar_width=16),
            text,
            console=self._console,
            transient=True,
            expand=True,
            refresh_per_second=2,
            disable=not self._console.is_terminal,
        )
        self._told: set[str] = set()
        self._summaries: set[str] = set()
        self._download = self._bars.add_task("", visible=False)
        self._builds = self._bars.add_task("", visible=False)
        self._count, self._work = "", ""
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._bars.start()
        else:
            threading.Thread(target=self._log_now_and_then, name="progress", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        if self._console.is_terminal:
            self._bars.stop()

    def notice(self, text: str) -> None:
        """Each only once: a job's steps all open a runner and list the toolkits."""
        if text not in self._told:
            self._told.add(text)
            self._console.print(terminal_text(text))

    def downloading(self, label: str, done: int, total: int) -> None:
        name = f"CUDA {label}" if label[0].isdigit() else label
        text = f"{name}: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB"
        self._bars.update(self._download, description=text, completed=done, total=total, visible=done < total)

    def building(self, done: int, total: int) -> None:
        self._count = f"{done:,} of {total:,} builds"
        text = self._count + self._work
        self._bars.update(self._builds, description=text, completed=done, total=total, visible=done < total)

    def working(self, builds: Sequence[str], seconds_left: float | None) -> None:
        self._work = "" if seconds_left is None else f", {rough_time(seconds_left)} left"
        if builds:
            self._work += f": {one_line(listed(builds, _MOST_BUILDS_NAMED))}"
        self._bars.update(self._builds, description=self._count + self._work)

    def found(self, finding: Finding) -> None:
        if finding.kind == "build" and finding.summary in self._summaries:
            return
        self._summaries.add(finding.summary)
        self.notice(f"  found {finding.id}  {finding.subject_label}: {finding.summary}")

    def _log_now_and_then(self) -> None:
        """By the clock, as one build can take minutes."""
        while not self._ended.wait(_SECONDS_BETWEEN_LINES):
            for task in self._bars.tasks:
                if task.visible:
                    self._console.print(terminal_text(f"  {task.description}"))
