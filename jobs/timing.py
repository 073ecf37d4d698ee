"""Times a finding or a case on a GPU: here, or packed for another machine. A finding is investigated if need be."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ..common.arch import parse_arch
from ..common.errors import InputError
from ..common.text import counted
from ..db.database import Database
from ..db.finding_record import Finding
from ..evidence.investigate.steps import investigate, stored_investigation
from ..evidence.timing.build_pack import Packing, build_pack, declared_launches, look_up_timeable
from ..evidence.timing.here import local_device, run_here
from ..evidence.timing.pack import Pack, is_pack
from ..evidence.timing.stored import Imported, store_run
from ..evidence.workarounds import Workaround

_AS_USUAL = Packing()


def write_pack(database: Database, name: str, path: Path, archs: Sequence[str] = (), how: Packing = _AS_USUAL) -> Pack:
    """`name` is a finding, a case or CASE:VARIANT."""
    archs = [parse_arch(arch) for arch in archs]
    require_place_for_pack(path)
    with database.read() as connection:
        what = look_up_timeable(connection, name)
    pack = build_pack(database, what, archs, how, partial(_workarounds, database, how))
    pack.write(path)
    return pack


def require_place_for_pack(path: Path) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"a pack cannot be written to {path}: name a file in a folder that exists")
    if path.exists() and not is_pack(path):
        raise InputError(f"{path} is there already, and is not a pack. Choose another name")


def packed_sentence(pack: Pack, path: Path) -> str:
    groups = pack.manifest.groups
    cubins = counted(len({entry.cubin for group in groups for entry in group.entries if entry}), "cubin")
    archs = ", ".join(dict.fromkeys(group.comparison.arch for group in groups))
    return f"Wrote {path}, with {cubins} for {archs}. On the GPU's machine, run: python3 {path.name}"


def time_here(
    database: Database, name: str, archs: Sequence[str] = (), rounds: int | None = None, how: Packing = _AS_USUAL
) -> Imported:
    """Raises WorkError, before it compiles anything, if this machine has no GPU."""
    archs = [parse_arch(arch) for arch in archs]
    with database.read() as connection:
        what = look_up_timeable(connection, name)
        declared_launches(connection, what, how)
    device = local_device()
    pack = build_pack(database, what, archs or [device.arch], how, partial(_workarounds, database, how))
    return store_run(database, *run_here(pack, rounds, how.progress.notice))


def _workarounds(database: Database, how: Packing, finding: Finding, arch: str) -> Sequence[Workaround]:
    """Workarounds that were found on any arch will do, since they are compiled again."""
    with database.read() as connection:
        known = [stored_investigation(connection, finding, each).workarounds for each in (arch, *finding.archs)]
    found = next(filter(None, known), None)
    if found is None:
        found = investigate(database, finding.id, arch=arch, **how.session_options).workarounds
    if not (found and found.useful):
        how.progress.notice("No workaround is known to gain anything, so none is timed.")
    return found.useful if found else ()
