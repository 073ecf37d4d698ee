"""Shows a long job's progress on standard error: bars on a terminal, occasional lines in a log."""

import time
from typing import Self

from rich import progress as bars
from rich.console import Console

from ..collector.build.progress import Progress
from ..common.text import counted, terminal_text
from ..db.finding_record import Finding

_SECONDS_BETWEEN_LINES = 20


class TerminalProgress(Progress):
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TimeRemainingColumn()
        live = self._console.is_terminal
        self._bars = bars.Progress(
            *columns, console=self._console, transient=True, refresh_per_second=2, disable=not live
        )
        self._task = self._bars.add_task("", visible=False)
        self._told: set[str] = set()
        self._last_line = time.monotonic()

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._bars.stop()

    def notice(self, text: str) -> None:
        self._console.print(terminal_text(text))

    def downloading(self, label: str, done: int, total: int) -> None:
        self._advance(f"CUDA {label}: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB", done, total)

    def building(self, done: int, total: int) -> None:
        if not done:
            self._bars.reset(self._task)
            self.notice(f"Compiling {counted(total, 'build')}")
        self._advance(f"{done:,} of {total:,} builds", done, total)

    def found(self, finding: Finding) -> None:
        if finding.kind == "build" and finding.summary in self._told:
            return
        self._told.add(finding.summary)
        self.notice(f"  found {finding.id}  {finding.subject_label}: {finding.summary}")

    def _advance(self, text: str, done: int, total: int) -> None:
        self._bars.update(self._task, description=text, completed=done, total=total, visible=True)
        if not self._console.is_terminal and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            self.notice(f"  {text}")
