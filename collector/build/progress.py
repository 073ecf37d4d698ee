"""How a long job tells its caller what it is doing."""

from collections.abc import Sequence

from ...db.finding_record import Finding


class Progress:
    """Ignores everything. Override what you want to show."""

    def notice(self, text: str) -> None:
        pass

    def downloading(self, label: str, done: int, total: int) -> None:
        """In bytes."""

    def building(self, done: int, total: int) -> None:
        pass

    def working(self, builds: Sequence[str], seconds_left: float | None) -> None:
        """The builds that are being compiled, the oldest first. It is called from many threads, as is `downloading`."""

    def found(self, finding: Finding) -> None:
        """An open major or critical finding, as soon as it is known. Toolkits that come later may add to it."""


SILENT = Progress()


class WithoutFindings(Progress):
    """For a job that gives a verdict of its own."""

    def __init__(self, progress: Progress) -> None:
        self.notice, self.downloading, self.building = progress.notice, progress.downloading, progress.building
        self.working = progress.working
