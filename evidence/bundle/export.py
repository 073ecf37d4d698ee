"""Writes a finding as a bug report that proves itself. Nothing is sent anywhere."""

from dataclasses import dataclass
from pathlib import Path

from ...collector.build.progress import SILENT, Progress
from ...collector.toolkits import obtainable
from ...common.blocks import Block, Item, ItemList, Paragraph
from ...common.errors import WorkError
from ...common.text import counted
from ...config.runners import RunnerChoice
from ...db.database import Database
from ..investigate.steps import investigate
from ..rebuild.session import open_session
from .archive import check_destination, write_zip
from .assemble import Bundle, assemble
from .figures import stored_rows


@dataclass(frozen=True)
class Exported:
    path: Path
    size: int
    """In bytes."""
    title: str
    sources: tuple[str, ...]
    """The user's files that are in it."""
    notes: tuple[str, ...]
    """What to know before sending it."""
    flags: tuple[str, ...] = ()
    """The user's flags that are in it."""
    about_a_run: bool = False

    def blocks(self) -> list[Block]:
        return [*contents_of(self), self.confirmation()]

    def confirmation(self) -> Block:
        proved = "built the very code that was replayed," if self.about_a_run else "reproduced this"
        return Paragraph(f"Wrote {self.path} ({self.size / 1000:,.0f} kB). Its repro.sh {proved} from a clean folder.")


def contents_of(bundle: Bundle | Exported) -> list[Block]:
    """The title, and everything of the user's that the bundle holds."""

    def listing(names: tuple[str, ...], noun: str) -> Block:
        return ItemList(f"It holds {counted(len(names), noun)}:", [Item(name) for name in names])

    return [
        Paragraph(bundle.title),
        listing(bundle.sources, "source file") if bundle.sources else Paragraph("It holds no source."),
        listing(bundle.flags, "flag") if bundle.flags else Paragraph("It holds no flag of yours."),
    ]


def export(
    database: Database,
    finding_id: str,
    path: Path | str,
    *,
    arch: str | None = None,
    no_source: bool = False,
    jobs: int | None = None,
    config: Path | None = None,
    runner: RunnerChoice | None = None,
    progress: Progress = SILENT,
) -> Exported:
    """Runs what is missing of the investigation first. Raises WorkError, and writes nothing, unless it reproduces."""
    destination = destination_of(path)
    where = {"arch": arch, "jobs": jobs, "config": config, "runner": runner, "progress": progress}
    return write_bundle(make_bundle(database, finding_id, no_source=no_source, **where), destination)


def destination_of(path: Path | str) -> Path:
    """Raises InputError unless a bundle may be written there."""
    path = Path(path).expanduser()
    check_destination(path)
    return path


def make_bundle(
    database: Database,
    finding_id: str,
    *,
    arch: str | None,
    no_source: bool,
    jobs: int | None,
    config: Path | None,
    runner: RunnerChoice | None,
    progress: Progress,
) -> Bundle:
    where = {"arch": arch, "jobs": jobs, "config": config, "runner": runner, "progress": progress}
    known = investigate(database, finding_id, **where)
    if known.confirmation and known.confirmation.replayed_on and not known.confirmation.reproduced:
        raise WorkError(f"replayed again, {known.finding} is no regression, so nothing was written")
    with open_session(database, known.finding, **where) as session:
        progress.notice("Packing the bundle, and running its repro.sh from a clean folder")
        good, bad = (trial.observation for trial in session.sides())
        if not session.regression.regressed(good, bad):
            sides = " against ".join(map(session.regression.figure, (good, bad)))
            raise WorkError(f"built again, {known.finding} is no regression ({sides}), so nothing was written")
        with database.read() as connection:
            rows = stored_rows(connection, session.regression)
        return assemble(session, known, rows, obtainable(), no_source)


def write_bundle(bundle: Bundle, path: Path) -> Exported:
    write_zip(bundle.files, path)
    size = path.stat().st_size
    return Exported(path, size, bundle.title, bundle.sources, bundle.notes, bundle.flags, bundle.about_a_run)
