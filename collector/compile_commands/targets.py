"""Groups a database's compiles into cases: one for each file that stands alone, and one for each device link."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...common.errors import InputError, unknown
from ...common.notices import warn
from ...common.text import counted
from ...config.manifest import CompileCommands
from ..sources.flags import Flag
from ..sources.globs import matches
from ..sources.revision import Source
from .command import Compile, compile_of, linked_with
from .dropping import FlagFilter
from .entries import read_entries
from .links import device_links, target_of
from .moved import Relocate

_DEBUG = {Flag("-G"), Flag("--device-debug")}


@dataclass(frozen=True)
class CompileGroup:
    name: str
    root: Path
    sources: tuple[Source, ...]
    separate: bool
    archs: tuple[str, ...]
    """Those that the project itself builds."""


def targets_of(settings: CompileCommands, folder: Path) -> list[CompileGroup]:
    """`folder` is the project's, which names and patterns are relative to if the sources are in it."""
    path = Path(os.path.normpath(folder / Path(settings.path).expanduser()))
    if not path.is_file():
        raise InputError(
            f"there is no compile database {path}. CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, "
            "Meson always, and any other build with `bear -- make`."
        )
    entries, relocate = read_entries(path, folder)
    dropping = FlagFilter(settings.drop_flags)
    # Bear's --append leaves a file's earlier commands in place.
    found = (
        replace(each, flags=dropping.kept(each.flags)) for entry in entries if (each := compile_of(entry, relocate))
    )
    compiles = _present(list({(each.source, each.output or each.flags): each for each in found}.values()), path)
    root = folder
    if not any(each.source.is_relative_to(folder) for each in compiles):
        root = Path(os.path.commonpath([each.source.parent for each in compiles]))
    separable = [each for each in compiles if each.separate]
    groups = dict(_alone([each for each in compiles if not each.separate], root))
    links = _linked(separable, settings, root, relocate, dropping)
    groups |= {f"link/{name}": group for name, group in links.items()}
    for pattern in dropping.unused:
        warn(f"`drop_flags` has {pattern!r}, which matches none of the flags that are taken from {path.name}.")

    chosen = _chosen(groups, settings, root)
    if debug := [name for name, group in chosen.items() if any(_DEBUG & set(each.flags) for each in group)]:
        warn(f"{path.name} compiles {counted(len(debug), 'case')} with -G, so the figures are those of debug code.")
    return [
        CompileGroup(
            name,
            root,
            tuple({each.source: Source(each.source, each.flags) for each in group}.values()),
            group[0].separate,
            tuple(dict.fromkeys(arch for each in group for arch in each.archs)),
        )
        for name, group in chosen.items()
    ]


def _present(compiles: list[Compile], path: Path) -> list[Compile]:
    if not compiles:
        raise InputError(f"no nvcc command in {path} compiles device code: that takes a .cu file, or -x cu")
    missing = sorted({each.source for each in compiles if not each.source.is_file()})
    present = [each for each in compiles if each.source not in missing]
    if not present:
        raise InputError(
            f"none of the files that {path} compiles is here, such as {missing[0]}. "
            "Put it in the project's build folder, or configure the project again on this machine."
        )
    if missing:
        warn(
            f"{path.name} names {counted(len(missing), 'missing file')}, such as {missing[0]}, which will be left out. "
            "Build the project once if it generates them, or else configure it again."
        )
    return present


def _alone(compiles: Sequence[Compile], root: Path) -> Iterator[tuple[str, list[Compile]]]:
    """Named by the file, and by its target or object too if it is compiled in several ways."""
    ways: dict[Path, dict[tuple[Flag, ...], list[Compile]]] = defaultdict(lambda: defaultdict(list))
    for each in compiles:
        ways[each.source][each.flags].append(each)
    for source, by_flags in ways.items():
        name, uses = _relative(source, root), Counter[str]()
        for group in by_flags.values():
            label = min(target_of(each.output) or (each.output or source).stem for each in group)
            uses[label] += 1
            if len(by_flags) == 1:
                yield name, group
            elif uses[label] == 1:
                yield f"{name}@{label}", group
            else:
                yield f"{name}@{label}-{uses[label]}", group


def _linked(
    compiles: Sequence[Compile], settings: CompileCommands, root: Path, relocate: Relocate, dropping: FlagFilter
) -> dict[str, list[Compile]]:
    """As `links` says, else as the build's own files do. The rest are linked by target, or else by folder."""
    groups: dict[str, list[Compile]] = {}
    names = [_relative(each.source, root) for each in compiles]
    for link, patterns in settings.links.items():
        for pattern in patterns:
            if not any(matches(name, [pattern]) for name in names):
                raise unknown(f"separately compiled file in links.{link}:", pattern, names)
        groups[link] = [each for each, name in zip(compiles, names, strict=True) if matches(name, patterns)]
    declared = {each.source for group in groups.values() for each in group}
    by_output = {each.output: each for each in compiles if each.output}
    placed = {id(each) for group in groups.values() for each in group}
    if by_output:
        for link, found in device_links((each.directory for each in compiles), list(by_output), relocate).items():
            group = [by_output[path] for path in found.objects if path in by_output]
            if link in settings.links or any(each.source not in declared for each in group):
                group = groups.get(link, group)
                placed |= set(map(id, group))
                groups[link] = linked_with(group, dropping.kept(found.flags))
    rest: dict[str, list[Compile]] = defaultdict(list)
    for each in compiles:
        if id(each) not in placed:
            folder = os.path.relpath(each.directory, root)
            rest[target_of(each.output) or ("all" if folder == "." else folder)].append(each)
    for link, group in rest.items():
        groups[f"{link}-rest" if link in groups else link] = group
    return groups


def _chosen(groups: dict[str, list[Compile]], settings: CompileCommands, root: Path) -> dict[str, list[Compile]]:
    """A link is taken or left whole."""
    files = {name: [_relative(each.source, root) for each in group] for name, group in groups.items()}
    for pattern in settings.only:
        if not any(matches(text, [pattern]) for name in groups for text in (name, *files[name])):
            raise unknown("case or file in `only`:", pattern, groups)

    def is_chosen(name: str) -> bool:
        if matches(name, settings.exclude) or all(matches(file, settings.exclude) for file in files[name]):
            return False
        return not settings.only or any(matches(text, settings.only) for text in (name, *files[name]))

    chosen = {name: groups[name] for name in sorted(groups) if is_chosen(name)}
    if not chosen:
        raise InputError("`exclude` leaves none of the compile database's cases")
    return chosen


def _relative(source: Path, root: Path) -> str:
    return os.path.relpath(source, root)
