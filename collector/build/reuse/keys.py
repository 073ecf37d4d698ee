"""A build's `text_key`: that of its preprocessed text and, after a space, that of its sources without comments."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ....db.builds import BuildResult, CitedLine
from ....db.recipe import Recipe, digest
from ....db.same_text import KnownTexts
from ...compilers import Toolkit
from .citations import cited_in, preprocessor_lines
from .sources import SourceKeys
from .text import Text, setup_key


class Keys:
    """Gives a result its key, or finds the stored build that has it."""

    def __init__(self, recipe: Recipe, toolkit: Toolkit, arch: str, folder: Path) -> None:
        self._recipe, self._setup = recipe, setup_key(recipe, toolkit, arch)
        self._sources = SourceKeys(recipe, folder)

    def may_be_among(self, known: KnownTexts) -> bool:
        return any(key.startswith(self._setup) for key in known)

    def with_same_sources(self, known: KnownTexts) -> BuildResult | None:
        for key, cited in known.items():
            _, _, of_sources = key.partition(" ")
            if key.startswith(self._setup) and of_sources and self._sources.has_key(of_sources):
                return BuildResult("ok", text_key=key, cited_lines=self._sources.moved(cited), reused=True)
        return None

    def with_same_text(self, known: KnownTexts, folders: Iterable[Path], log: str) -> BuildResult | None:
        """`folders` hold each unit's preprocessed text, and `log` is what the preprocessor said."""
        if (text := Text.preprocessed(self._recipe, self._setup, folders, log)) is None:
            return None
        own = text.key()
        for key, cited in known.items():
            if key.startswith(own):
                lines = text.lines_at(line.position for line in cited)
                return self._keyed(BuildResult("ok", log=log, reused=True), text, lines)
        return None

    def of_preprocessed(self, result: BuildResult, folders: Iterable[Path]) -> BuildResult:
        text = Text.preprocessed(self._recipe, self._setup, folders, result.log or "")
        if text is None or (cited := text.cited(result.log or "")) is None:
            return result
        return self._keyed(result, text, cited)

    def of_sources(self, result: BuildResult) -> BuildResult:
        """For a compiler whose preprocessor cannot be run alone."""
        lines = [CitedLine(position, *line) for position, line in enumerate(sorted(cited_in(result.log or "")))]
        key, cited = self._sources.identify(self._sources.pinned(None), lines)
        return replace(result, text_key=f"{self._setup}{digest(key)[:32]} {key}", cited_lines=cited)

    def _keyed(self, result: BuildResult, text: Text, cited: tuple[CitedLine, ...]) -> BuildResult:
        # The preprocessor quotes comments in its messages, and can be told to refuse some, such as a `/*` in another.
        is_strict = any("Werror" in flag for flag in self._recipe.flags_of_all_units)
        if is_strict or preprocessor_lines(result.log or ""):
            return replace(result, text_key=text.key(), cited_lines=cited)
        key, cited = self._sources.identify(self._sources.pinned(text.files_showing_lines()), cited)
        return replace(result, text_key=f"{text.key()} {key}", cited_lines=cited)
