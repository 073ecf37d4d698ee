"""Drafts a `ptxwatch.toml` from what a project's folder holds."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..analysis.rules.occupancy import known_archs
from ..collector.cases import corpus_folders
from ..collector.compile_commands import DATABASE_NAME, CompileGroup, first_nvcc, targets_of
from ..collector.compilers.nvcc_unsupported import libraries_in
from ..collector.git.ignoring import ignore_in_git
from ..collector.sources.flags import INCLUDE_FOLDER, Flag
from ..collector.sources.includes import IncludeScanner
from ..collector.sources.revision import Source, freeze
from ..collector.sources.survey import survey
from ..collector.toolkits import archives
from ..collector.toolkits.in_use import release_of_build, release_on_machine
from ..common.arch import arch_number, arch_order
from ..common.errors import InputError, WorkError
from ..common.locations import DATABASE_FILE
from ..common.notices import warn
from ..common.text import counted
from ..common.versions import version_order
from ..config.manifest import CompileCommands
from ..config.project import PROJECT_FILE

_ARCHS = ("sm_80", "sm_90")
_OLDEST_ARCH = 50
_MOST_ARCHS = 4
_USUAL_RELEASE = "12.9"
_SAYS_NOTHING = re.compile(r"cuda|cu|gpu|nvidia|device|kernels?|csrc|cpp|src|sources?|code|lib", re.IGNORECASE)
# __global__ void __launch_bounds__(256) reduce(
_KERNEL = re.compile(r"__global__\s+void\s+(?:__\w+__\s*\([^)]*\)\s*)?(\w+)\s*\(")
# #ifdef BOUNDS_CHECKS        #if defined(APP_SAFETY)
_SAFETY_MACRO = re.compile(r"^[ \t]*#[ \t]*if(?:def)?\s+(?:defined\W+)?(\w*(?:CHECKS?|SAFE|SAFETY|SEATBELTS))\b", re.M)


class Draft(NamedTuple):
    text: str
    summary: str


def write_project(folder: Path, database: Path | None = None, by_sources: bool = False) -> Draft:
    path = folder / PROJECT_FILE
    if os.path.lexists(path):
        raise InputError(
            f"{PROJECT_FILE} is there already, and stays as it is. `ptxwatch init --print` shows a new one."
        )
    draft = draft_project(folder, database, by_sources)
    with path.open("x", encoding="utf-8", errors="replace") as file:
        file.write(draft.text)
    try:
        if ignore_in_git(folder, DATABASE_FILE):
            return draft._replace(summary=f"{draft.summary}. Added {DATABASE_FILE} to .gitignore")
    except WorkError as error:
        warn(f"{DATABASE_FILE} could not be kept out of git: {error}")
    return draft


def draft_project(folder: Path, database: Path | None = None, by_sources: bool = False) -> Draft:
    """From `database`, or else the nearest compile database that runs nvcc, or else the sources themselves."""
    if database and by_sources:
        raise InputError("give a compile database or --sources, not both")
    if database:
        database = database.absolute()
        return _from_database(folder, database / DATABASE_NAME if database.is_dir() else database)
    databases = [] if by_sources else _databases(folder)
    for found in databases:
        try:
            return _from_database(folder, found)
        except InputError as error:
            warn(f"Passed over: {error}")
    return _from_sources(folder)


def _databases(folder: Path) -> list[Path]:
    """Those of debug builds last."""
    found = [path for depth in range(4) for path in sorted(folder.glob("[!.]*/" * depth + DATABASE_NAME))]
    return sorted(found, key=lambda path: "debug" in str(path.relative_to(folder)).lower())


def _from_database(folder: Path, database: Path) -> Draft:
    path = os.path.relpath(database, folder) if database.is_relative_to(folder.parent) else str(database)
    targets = targets_of(CompileCommands(path=path), folder)
    release = release_of_build(database.parent, first_nvcc(database) or "nvcc")
    example = min(targets, key=lambda target: target.separate)
    lines = [
        *_matrix(release, {arch for target in targets for arch in target.archs}),
        "[compile_commands]  # A case for each file, or for each device link, with the build's own flags.",
        f"path = {_toml(path)}",
        f"# only = {_toml([example.name])}  # Globs over files and cases. `exclude` takes them too.",
        *_common(targets, IncludeScanner()),
    ]
    return Draft("\n".join(lines) + "\n", f"{counted(len(targets), 'case')} from {path}")


def _from_sources(folder: Path) -> Draft:
    scanner = IncludeScanner()
    found = survey(folder, scanner)
    name = _case_name(folder)
    flags = tuple(Flag(INCLUDE_FOLDER, os.path.normpath(folder / include)) for include in found.includes)
    target = CompileGroup(
        name, folder, tuple(Source(folder / path, flags) for path in found.sources), found.separate, ()
    )
    origin = f"Seen in {_toml(found.build_files[0])[1:-1]}." if found.build_files else ""
    lines = [
        *_matrix(release_on_machine(), found.archs),
        f"[cases.{name}]  # A guess. With a compile_commands.json, `ptxwatch init` takes the build's exact flags.",
        f"sources = {_toml(found.patterns)}",
        *([f"exclude = {_toml(found.exclude)}"] if found.exclude else []),
        *([f"separate = true  # Compiled with -dc and linked. {origin}"] if found.separate else []),
        *(["split = true  # Each file is a case of its own."] if not found.separate and len(found.sources) > 1 else []),
        f"includes = {_toml(found.includes)}" if found.includes else '# includes = ["include"]',
        f"flags = {_toml(found.flags)}  # {origin}" if found.flags else '# flags = ["--use_fast_math"]',
        "# macros = { NDEBUG = 1 }",
        *_common([target], scanner),
    ]
    return Draft("\n".join(lines) + "\n", f"{counted(len(found.sources), 'source')} by glob")


def _case_name(folder: Path) -> str:
    """That of the nearest folder that says more than `cuda` or `src`. A home folder's would be a user's name."""
    places = (place for place in (folder, *folder.parents) if not _SAYS_NOTHING.fullmatch(place.name))
    place = next(places)
    name = "" if Path.home().is_relative_to(place) else re.sub(r"[^A-Za-z0-9_-]+", "_", place.name).strip("_-")
    return f"{name}_project" if name in corpus_folders() else name or "project"


def _toolkits(release: str | None) -> str:
    others = 'a range such as "12.4..", a path, or "all".'
    if release is None:
        return f"toolkits = {_toml([_USUAL_RELEASE, 'latest'])}  # Or {others}"
    if version_order(release) < archives.OLDEST:
        remark = f"The project uses {release}, whose nvcc cannot be downloaded. Add its path."
        return f"toolkits = {_toml([_USUAL_RELEASE, 'latest'])}  # {remark}"
    # A bare 11.8 would be NVRTC, which takes no headers.
    spec = f"{release}:nvcc" if release.startswith("11.") else release
    return f"toolkits = {_toml([spec, 'latest'])}  # The one in use now, and the newest. Or {others}"


def _matrix(release: str | None, built: Iterable[str]) -> list[str]:
    archs = sorted((a for a in built if a in known_archs() and arch_number(a) >= _OLDEST_ARCH), key=arch_order)
    more = f" It also builds {', '.join(archs[:-_MOST_ARCHS])}." if len(archs) > _MOST_ARCHS else ""
    return [
        "# `ptxwatch run` builds every case and variant under each toolkit, for each arch.",
        _toolkits(release),
        f"archs = {_toml(archs[-_MOST_ARCHS:] or _ARCHS)}" + (f"  # The project's own.{more}" if archs else ""),
        "",
    ]


def _common(targets: Sequence[CompileGroup], scanner: IncludeScanner) -> list[str]:
    """What is unknown is commented out, with an example from the project's own code."""
    revisions = (freeze(target.sources, target.root, target.separate, scanner) for target in targets)
    contents = {key: content for revision in revisions for key, content in revision.contents.items()}
    needs = libraries_in(contents.values())
    paths = (source.path for target in targets for source in target.sources)
    own = "\n".join(os.fsdecode(file.content) for path in paths if (file := scanner.read(path)))
    kernel = _KERNEL.search(own) or _KERNEL.search("\n".join(map(os.fsdecode, contents.values())))
    macro = next(iter(Counter(_SAFETY_MACRO.findall(own)).most_common(1)), ("BOUNDS_CHECKS",))[0]
    return [
        *([f"needs = {_toml(needs)}  # Their headers are fetched for each toolkit."] if needs else []),
        "",
        "# The launch that occupancy is judged at. Without one, each kernel's best block size.",
        "# block_size = 256",
        f'# kernels."{kernel[1] if kernel else "reduce"}*" = {{ block_size = 1024, dynamic_smem = 0 }}',
        "",
        "# A variant builds everything once more.",
        f"# variants.checked = {{ macros = {{ {macro} = 1 }} }}",
        *([] if all(target.separate for target in targets) else ["# variants.rdc = { separate = true }"]),
        '# variants.lto = { flags = ["-dlto"] }',
    ]


def _toml(value: str | Sequence[str]) -> str:
    return json.dumps(value, ensure_ascii=False)
