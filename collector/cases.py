"""Gathers the cases of a run: from the corpus, the project, a compile database, case folders and loose files."""

import glob
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from ..common.errors import InputError, unknown
from ..common.notices import warn
from ..common.text import counted
from ..config.budgets import Budgets
from ..config.libraries import parse_need
from ..config.manifest import MANIFEST_NAME, CompileCommands, Description, Manifest, Variant
from ..config.model import read_model
from ..config.project import Project
from ..config.settings import CaseSettings, Shape, Thresholds
from ..db.records import DEFAULT_VARIANT
from .compile_commands import DATABASE_NAME, CompileGroup, targets_of
from .sources.flags import INCLUDE_FOLDER, MACRO, TILE, Flag, read_flags, refuse_reserved, spellings
from .sources.globs import matches
from .sources.revision import Source, anchored

CORPUS = Path(__file__).with_name("corpus")
SOURCE_SUFFIXES = (".cu", ".ptx", ".cuh", ".cpp", ".cc", ".cxx")


@dataclass(frozen=True)
class Case:
    """One variant of a case, as it is on disk."""

    name: str
    variant: str
    why: str
    root: Path
    sources: tuple[Source, ...]
    separate: bool
    settings: CaseSettings
    needs: tuple[str, ...] = ()
    min_arch: str | None = None
    min_toolkit: str | None = None
    location: str | None = None
    """For a loose file, its absolute path: what tells it from another file of the same name."""
    budgets: Budgets = field(default_factory=Budgets)
    is_experiment: bool = False
    """It is built otherwise than its project builds it, so it says nothing of the project."""


@dataclass(frozen=True)
class Overrides:
    """What the command line adds to every case."""

    flags: tuple[str, ...] = ()
    block_size: int | None = None
    needs: tuple[str, ...] = ()
    are_settings: bool = False
    """For sources that no file configures, they are no experiment."""


def corpus_folders() -> dict[str, Path]:
    return {manifest.parent.name: manifest.parent for manifest in sorted(CORPUS.glob(f"*/{MANIFEST_NAME}"))}


def gather_cases(
    project: Project,
    project_folder: Path,
    paths: Sequence[Path] = (),
    names: Sequence[str] = (),
    overrides: Overrides = Overrides(),
    stored_locations: Mapping[str, str | None] | None = None,
) -> list[Case]:
    """`names` are `case` or `case:variant`, or globs. By default: the project's cases, or else the corpus."""
    corpus = corpus_folders()
    databases = [database for path in paths if (database := database_at(path))]
    if len(databases) > 1:
        raise InputError("give one compile database at a time, as the cases of two would have the same names")
    settings = project.compile_commands
    if databases:
        settings = (settings or CompileCommands()).model_copy(update={"path": str(databases[0].absolute())})

    @cache
    def from_database() -> list[Case]:
        given = replace(overrides, are_settings=project.compile_commands is None)
        cases = list(_database_cases(settings, project_folder, project.thresholds, given)) if settings else []
        if both := sorted(project.cases.keys() & {case.name for case in cases}):
            raise InputError(f"rename [cases.{both[0]!r}]: the compile database has a case of that name")
        return cases

    def variants_of(name: str) -> list[Case]:
        if name in project.cases:
            return list(expand(name, project.cases[name], project_folder, project.thresholds, overrides))
        if name in corpus:
            manifest = read_model(corpus[name] / MANIFEST_NAME, Manifest)
            return list(expand(name, manifest, corpus[name], project.thresholds, overrides))
        split = [case for other, manifest in project.cases.items() if manifest.split for case in variants_of(other)]
        by_file = [*split, *from_database()]
        whole = [each for each in project.cases if not project.cases[each].split and matches(each, [name])]
        found = [case for each in whole for case in variants_of(each)]
        found += [case for case in by_file if matches(case.name, [name])]
        if project.corpus or not found:  # In a project of its own, `*` does not mean the corpus too.
            found += [case for each in corpus if matches(each, [name]) for case in variants_of(each)]
        if found:
            return found
        raise unknown("case", name, [*project.cases, *(case.name for case in by_file), *corpus])

    cases = list(from_database()) if not names and (databases or not paths) else []
    if not paths and not names:
        with_corpus = not (project.cases or cases) if project.corpus is None else project.corpus
        names = [*project.cases, *corpus] if with_corpus else list(project.cases)
        if not names and not cases:
            raise InputError("there is nothing to build: the project has no cases and `corpus` is false")
    for given in names:
        name, _, variant = (given, "", "") if given in project.cases else given.partition(":")
        variants = variants_of(name)
        chosen = [case for case in variants if variant in ("", case.variant)]
        chosen = chosen or [case for case in variants if fnmatchcase(case.variant, variant)]
        if not chosen:
            raise unknown(f"variant of {name}:", variant, (case.variant for case in variants))
        cases += chosen
    taken = {**(stored_locations or {}), **dict.fromkeys([*corpus, *project.cases, *(case.name for case in cases)])}
    for path in paths:
        if not database_at(path):
            cases += _loose_case(path, taken, project.thresholds, overrides)
    _tell_of_tile_kernels(cases)
    return list({(case.name, case.variant): case for case in cases}.values())


def _tell_of_tile_kernels(cases: Sequence[Case]) -> None:
    tiled = {case.name for case in cases for source in case.sources if any(flag.name in TILE for flag in source.flags)}
    if tiled:
        warn(
            f"Tile kernels are left out of {counted(len(tiled), 'case')} with --enable-tile, such as {min(tiled)}: "
            "only __global__ kernels are built. `ptxwatch import` reads them from your own build's binary."
        )


def expand(
    name: str,
    manifest: Manifest,
    folder: Path,
    thresholds: Thresholds,
    overrides: Overrides,
    location: str | None = None,
) -> Iterator[Case]:
    """The default variant first."""
    sources = tuple(map(Source, _source_paths(name, manifest, folder)))
    parts = {name: sources}
    if manifest.split:
        parts = {f"{name}/{os.path.relpath(source.path, folder)}": (source,) for source in sources}
    for part, own in parts.items():
        yield from _variants(
            CompileGroup(part, folder, own, False, ()), manifest, folder, thresholds, overrides, location
        )


def database_at(path: Path) -> Path | None:
    if path.is_dir() and not (path / MANIFEST_NAME).is_file() and (path / DATABASE_NAME).is_file():
        return path / DATABASE_NAME
    return path if path.suffix.lower() == ".json" else None


def _database_cases(
    settings: CompileCommands, folder: Path, thresholds: Thresholds, overrides: Overrides
) -> Iterator[Case]:
    for target in targets_of(settings, folder):
        yield from _variants(target, settings, folder, thresholds, overrides)


def _variants(
    target: CompileGroup,
    description: Description,
    folder: Path,
    thresholds: Thresholds,
    overrides: Overrides,
    location: str | None = None,
) -> Iterator[Case]:
    for include in description.includes:
        if not (folder / Path(include).expanduser()).is_dir():
            raise InputError(f"case {target.name}: there is no include folder {folder / include}")
    includes = [Flag(INCLUDE_FOLDER, include) for include in description.includes]
    for variant_name, variant in {DEFAULT_VARIANT: Variant(), **description.variants}.items():
        own = [*includes, *read_flags(description.all_flags), *read_flags(variant.all_flags)]
        flags = anchored(own, folder) + anchored(read_flags(overrides.flags), Path.cwd())
        refuse_reserved(flags)
        given = Shape(block_size=overrides.block_size)
        settings = CaseSettings(
            **vars(given.over(variant.over(description))),
            kernels={pattern: given.over(shape) for pattern, shape in description.kernels.items()},
            thresholds=description.thresholds.over(thresholds),
            launches=description.launches,
        )
        own_size = variant.over(description).block_size
        sizes = {own_size, *(shape.block_size or own_size for shape in description.kernels.values())}
        differs = overrides.flags or (given.block_size and sizes != {given.block_size})
        yield Case(
            target.name,
            variant_name,
            variant.why or description.why,
            target.root,
            tuple(Source(source.path, _last_definitions(source.flags + flags)) for source in target.sources),
            next(each for each in (variant.separate, description.separate, target.separate) if each is not None),
            settings,
            tuple(dict.fromkeys([*description.needs, *variant.needs, *map(parse_need, overrides.needs)])),
            variant.min_arch or description.min_arch,
            description.min_toolkit,
            location,
            description.budgets,
            is_experiment=bool(differs) and not overrides.are_settings,
        )


def _last_definitions(flags: tuple[Flag, ...]) -> tuple[Flag, ...]:
    """A variant's macro replaces its case's. Defined twice, it is a warning to nvcc and an error to NVRTC."""
    kept: list[Flag] = []
    defined_at: dict[str, int] = {}
    for flag in flags:
        if flag.name == MACRO:
            index = defined_at.setdefault((flag.value or "").partition("=")[0], len(kept))
            kept[index : index + 1] = [flag]
            continue
        if flag.name.startswith(spellings("-U")):
            defined_at.pop(flag.value or flag.name.removeprefix("-U"), None)
        kept.append(flag)
    return tuple(kept)


def _source_paths(name: str, manifest: Manifest, folder: Path) -> list[Path]:
    paths: list[Path] = []
    for pattern in manifest.sources:
        found = [pattern] if (folder / pattern).is_file() else glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
        files = sorted(path for match in found if (path := Path(os.path.normpath(folder / match))).is_file())
        if not files:
            raise InputError(f"case {name}: no file matches {pattern!r} in {folder}")
        paths += [path for path in files if not matches(os.path.relpath(path, folder), manifest.exclude)]
    if not paths:
        raise InputError(f"case {name}: `sources` and `exclude` leave no file")
    return list(dict.fromkeys(paths))


def _loose_case(
    given: Path, taken: dict[str, str | None], thresholds: Thresholds, overrides: Overrides
) -> Iterator[Case]:
    path = Path(os.path.normpath(given.absolute()))
    if path.name == MANIFEST_NAME and path.is_file():
        path = path.parent
    if path.is_dir():
        if not (path / MANIFEST_NAME).is_file():
            raise InputError(f"{given} is a folder with no {MANIFEST_NAME} or {DATABASE_NAME}. Name its .cu files.")
        manifest, folder = read_model(path / MANIFEST_NAME, Manifest), path
    elif not path.is_file():
        if (name := str(given).partition(":")[0]) in taken and taken[name] is None:
            raise InputError(f"there is no file {given}. For the case of that name, use --case {given}")
        neighbours = [str(given.with_name(file.name)) for file in sorted(path.parent.glob("*.cu"))]
        raise unknown("file", str(given), neighbours)
    elif path.suffix not in SOURCE_SUFFIXES:
        raise InputError(f"{given} is not a CUDA source: a case is a {', '.join(SOURCE_SUFFIXES)} file")
    else:
        manifest, folder = Manifest(sources=(path.name,)), path.parent
        overrides = replace(overrides, are_settings=True)
    location = str(path)
    name = _free_name(path, location, taken)
    taken[name] = location
    return expand(name, manifest, folder, thresholds, overrides, location)


def _free_name(path: Path, location: str, taken: Mapping[str, str | None]) -> str:
    """The file's stem, with as much of its path as tells it from other cases. A file that moved keeps its name."""
    if known := next((name for name, other in taken.items() if other == location), None):
        return known
    for name in (path.stem, *("/".join(path.parts[-count:]) for count in range(2, len(path.parts)))):
        if name not in taken or ((other := taken[name]) and not Path(other).exists()):
            return name
    return str(path)
