"""What of a revision the two sides really used. A bundle holds nothing else."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from ...collector.build.compile import Compiled
from ...collector.sources.directives import SourceFile, is_included_once
from ...collector.sources.flags import (
    FOR_HOST,
    MACRO,
    QUOTE_FOLDER,
    WITH_FILE,
    WITH_FOLDER,
    passed_words,
    passing,
    read_flags,
    search_order,
)
from ...collector.sources.snapshot import as_compiled
from ...common.errors import WorkError
from ...common.text import listed
from ...db.recipe import Recipe
from ..rebuild.session import RebuildSession
from ..rebuild.stored_build import rebuild
from ..syntax.lexing import without_comments

_WORD = re.compile(r"\w+")
_DEFINITION = re.compile(rf"{MACRO}(\w+)")


def files_read(session: RebuildSession, recipe: Recipe) -> dict[str, bytes]:
    """By place. A header that is only asked about with `__has_include` is there, and empty."""
    if live := [path for path in _included(session, recipe) if posixpath.normpath(path) in recipe.live]:
        raise WorkError(
            f"a macro makes the absolute path of {listed(live)}, so the source builds only on this machine. "
            "Give the header's folder with -I and measure again, or export with --no-source"
        )
    contents = {place: session.regression.bad.contents[key] for place, key in recipe.files.items()}
    paths = [*_included(session, recipe), *_values(recipe, *WITH_FILE), *(unit.source for unit in recipe.units)]
    read = {recipe.place_of(path) for path in paths} & contents.keys()
    # A link to a file that has been read is not opened again, and must be there.
    once = {recipe.files[place] for place in read if is_included_once(contents[place])}
    named = {each for place in read for each in _named_in(recipe, place, contents[place], only_asked=False)}
    read.update(place for place in named if recipe.files[place] in once)
    asked = {each for place in read for each in _named_in(recipe, place, contents[place], only_asked=True)}
    return {place: content if place in read else b"" for place, content in contents.items() if place in read | asked}


def folders_used(session: RebuildSession, recipe: Recipe) -> tuple[str, ...]:
    """Those that flags name, and those that an include enters only to leave by `..`."""
    entered = [path[: up.start()] for path in _included(session, recipe) for up in re.finditer(r"/\.\./", path)]
    folders = {recipe.place_of(path) for path in (*entered, *_values(recipe, *WITH_FOLDER))}
    return tuple(sorted(folder for folder in folders if not folder.startswith(("/", ".."))))


def without_unused_macros(session: RebuildSession, recipe: Recipe, files: Mapping[str, bytes]) -> Recipe:
    """A macro that no file names may still be pasted together, or be the toolkit's. So the compilers are asked."""
    texts = (os.fsdecode(without_comments(as_compiled(recipe, place, content))) for place, content in files.items())
    named = {word for text in texts for word in _WORD.findall(text)}
    unnamed = {name for unit in recipe.units for word in unit.flags for name in _macros_in(word)} - named
    return _without(recipe, _unused(session, recipe, sorted(unnamed), set()))


def _unused(session: RebuildSession, recipe: Recipe, candidates: list[str], known: set[str]) -> set[str]:
    """The `known` ones, and those of the candidates that can go with them. They are tried by halves."""
    if not candidates or _builds_the_same(session, _without(recipe, {*known, *candidates})):
        return {*known, *candidates}
    if len(candidates) == 1:
        return known
    half = len(candidates) // 2
    return _unused(session, recipe, candidates[half:], _unused(session, recipe, candidates[:half], known))


def _builds_the_same(session: RebuildSession, recipe: Recipe) -> bool:
    stored = session.regression.bad
    changed = {unit.source: unit for unit in recipe.units}

    def outcome(compiled: Compiled) -> object:
        result = compiled.result
        measurements = [each for each in result.figures.measurements if each.module in changed or recipe.separate]
        modules = [each for each in result.figures.modules if each.name in changed or recipe.separate]
        return result.status, measurements, modules

    inputs = replace(stored, recipe=replace(recipe, units=tuple(changed.get(u.source, u) for u in stored.recipe.units)))
    return all(
        outcome(rebuild(session.runner, inputs, side.toolkit, sources=stored.sources(), timeout=session.timeout))
        == outcome(side.compiled)
        for side in (session.good, session.bad)
    )


def _without(recipe: Recipe, macros: Collection[str]) -> Recipe:
    def kept(word: str) -> list[str]:
        if not any(name in macros for name in _macros_in(word)):
            return [word]
        others = [each for each in _for_host(word) if not any(name in macros for name in _macros_in(each))]
        return [part for each in others for part in passing(FOR_HOST, each).words]

    units = (replace(unit, flags=tuple(part for word in unit.flags for part in kept(word))) for unit in recipe.units)
    return replace(recipe, units=tuple(units))


def _macros_in(word: str) -> list[str]:
    """The names of those that a flag defines."""
    return [definition[1] for each in (word, *_for_host(word)) if (definition := _DEFINITION.match(each))]


def _for_host(word: str) -> list[str]:
    name, _, value = word.partition("=")
    return passed_words(value) if name == FOR_HOST else []


def _included(session: RebuildSession, recipe: Recipe) -> list[str]:
    sides = session.good.compiled, session.bad.compiled
    return [each.path for side in sides for unit in recipe.units for each in side.included.get(unit.source, ())]


def _values(recipe: Recipe, *names: str) -> list[str]:
    return [flag.value for unit in recipe.units for flag in read_flags(unit.flags) if flag.name in names and flag.value]


def _named_in(recipe: Recipe, place: str, content: bytes, only_asked: bool) -> Iterator[str]:
    searched = search_order(flag for unit in recipe.units for flag in read_flags(unit.flags))
    for include in SourceFile(as_compiled(recipe, place, content)).includes:
        if include.name and include.only_asks == only_asked:
            beside = [posixpath.dirname(place)] if include.quoted else []
            folders = [recipe.place_of(f.value or "") for f in searched if include.quoted or f.name != QUOTE_FOLDER]
            places = (posixpath.normpath(posixpath.join(folder, include.name)) for folder in (*beside, *folders))
            yield from [each for each in places if each in recipe.files][:1]
