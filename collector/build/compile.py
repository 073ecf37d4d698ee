"""Compiles one revision under one toolkit for one arch, and reads its figures."""

import shlex
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from ...common.errors import WorkError
from ...common.text import listed
from ...containers.runner import PYTHON, Command, CommandResult, Runner
from ...db.builds import BuildResult
from ...db.recipe import Recipe, Unit
from ...db.records import LINKED, Figures, KernelName, Measurement, Module, ModuleDiagnostic
from ...db.same_text import KnownTexts
from ..compilers import FailedStep, Toolkit, compile_command, compiler_of, link_command, outputs
from ..compilers.failures import Failure, classify
from ..compilers.included import Included, entered_in, included_before_error, missing_in, run_traced
from ..compilers.preprocess import preprocess
from ..compilers.standards import newest_flags, standard_used
from ..names import kernel_name
from ..readers.figures import ModuleOutput, read_linked, read_module
from ..sources.flags import SYSTEM_FOLDER
from ..toolkits.contents import DownloadProgress
from ..toolkits.newer_gcc import with_fitting_gcc
from ..toolkits.on_demand import ensure_libnvvm, header_folders
from ..toolkits.soundness import require_sound
from .library_constants import mark_library_constants
from .reads import live_state, sorted_reads
from .reuse.keys import Keys


@dataclass(frozen=True)
class Compiled:
    """A build, with the products that the database does not keep."""

    result: BuildResult
    modules: tuple[ModuleOutput, ...] = ()
    """Each module in order, then the link if there was one."""
    included: dict[str, list[Included]] = field(default_factory=dict)
    """By module."""
    toolkit: Toolkit | None = None
    """As it was run, which may be with a newer gcc than its own."""


@dataclass(frozen=True)
class Parts:
    """What a build takes from another toolkit, to find out which part of one causes a change."""

    ptx: Sequence[str] | None = None
    """For each unit, assembled in place of its source."""
    linker: Toolkit | None = None


def build(
    runner: Runner,
    recipe: Recipe,
    sources: Path,
    toolkit: Toolkit,
    arch: str,
    timeout: float = 600,
    parts: Parts | None = None,
    known_texts: KnownTexts | None = None,
) -> Compiled:
    """`sources` is a folder that holds the recipe's files. `timeout` is for each command.

    The build counts only if its `reads` have nothing foreign. Raises WorkError if a live header is not the recipe's.
    A build with one of the `known_texts` is not compiled. Its result is `reused`, and `store_reused` completes it.
    """
    if reason := compiler_of(toolkit).why_not_tried(toolkit, recipe):
        return Compiled(BuildResult("unsupported", reason))
    before = live_state(recipe)
    _require_unchanged([path for path, changed_at in before.items() if changed_at is None])

    @contextmanager
    def begun(toolkit: Toolkit) -> Iterator[_Build]:
        with tempfile.TemporaryDirectory(dir=runner.scratch, prefix="", ignore_cleanup_errors=True) as out:
            yield _Build(runner, recipe, sources, toolkit, arch, timeout, Path(out))

    def attempt(toolkit: Toolkit) -> Compiled:
        if known_texts:
            with begun(toolkit) as trial:
                if reused := trial.reused(known_texts):
                    return Compiled(reused, toolkit=toolkit)
        with begun(toolkit) as whole:
            return whole.run(parts or Parts())

    compiled = with_fitting_gcc(toolkit, newest_flags(recipe.units), attempt, _errors_of)
    _require_unchanged([path for path, changed_at in live_state(recipe).items() if changed_at != before[path]])
    return compiled


def _errors_of(compiled: Compiled) -> str:
    return "" if compiled.result.status == "ok" else compiled.result.log or ""


def _require_unchanged(changed: Sequence[str]) -> None:
    if changed:
        raise WorkError(
            f"headers whose absolute path a macro makes are read in place, and these changed: {listed(changed)}. "
            "Put them back, or measure again with `ptxwatch run`"
        )


def supply(recipe: Recipe, toolkit: Toolkit, progress: DownloadProgress | None = None) -> list[str]:
    """Fetches what the recipe needs beyond the toolkit as installed, and returns the flags that find it."""
    if recipe.optimizes_at_link:
        ensure_libnvvm(toolkit, progress)
    return [f"{SYSTEM_FOLDER}={folder}" for folder in header_folders(toolkit, recipe.libraries, progress)]


def distinct_names(measurements: Sequence[Measurement]) -> tuple[KernelName, ...]:
    """Should two kernels of a module ever get one name, their symbols keep them apart."""
    names = [kernel_name(measurement.symbol) for measurement in measurements]
    uses = Counter((measurement.module, name.full) for measurement, name in zip(measurements, names, strict=True))
    return tuple(
        name if uses[measurement.module, name.full] == 1 else replace(name, full=measurement.symbol, family=None)
        for measurement, name in zip(measurements, names, strict=True)
    )


class _Step(NamedTuple):
    unit: Unit | None
    """None for the link."""
    command: Command
    out: Path


class _Build:
    def __init__(
        self, runner: Runner, recipe: Recipe, sources: Path, toolkit: Toolkit, arch: str, timeout: float, out: Path
    ) -> None:
        self._runner, self._recipe, self._toolkit, self._arch = runner, recipe, toolkit, arch
        self._sources, self._timeout, self._out = sources, timeout, out
        self._cwd = sources / recipe.directory
        self._folders = [out / str(index) for index in range(len(recipe.units))]
        self._commands: list[Command] = []
        self._outcomes: list[CommandResult] = []
        self._modules: list[ModuleOutput] = []
        self._failure: Failure | None = None
        self._included: dict[str, list[Included]] = {}

    def run(self, parts: Parts) -> Compiled:
        for unit, command, out in self._steps(parts):
            self._step(unit, command, out)
            if self._failure and self._failure.status != "failed":
                break
        result = self._result()
        if result.status == "ok" and parts == Parts():
            result = self._with_text_key(result)
        return Compiled(result, tuple(self._modules), self._included, self._toolkit)

    def reused(self, known: KnownTexts) -> BuildResult | None:
        """Runs at most the preprocessor. None if the text is not a known one."""
        keys = self._keys()
        if not keys.may_be_among(known):
            return None
        steps = list(self._steps(Parts()))
        self._commands += [step.command for step in steps]
        result = keys.with_same_sources(known)
        if result is None and compiler_of(self._toolkit).has_host_compiler:
            result = self._reused_by_text(known, keys, steps)
        return result and replace(result, command=self._script())

    def _reused_by_text(self, known: KnownTexts, keys: Keys, steps: Sequence[_Step]) -> BuildResult | None:
        log = ""
        for step in steps:
            if step.unit:
                if (messages := preprocess(self._runner, step.command)) is None:
                    return None
                log += messages
        if (result := keys.with_same_text(known, self._folders, log)) is None:
            return None
        included = [each for folder in self._folders for each in entered_in(folder)]
        return replace(result, reads=sorted_reads(included, (), self._recipe, self._sources, self._toolkit))

    def _steps(self, parts: Parts) -> Iterator[_Step]:
        recipe, toolkit = self._recipe, self._toolkit
        common = {"arch": self._arch, "cwd": self._cwd, "timeout": self._timeout}

        def step(unit: Unit | None, command: Command, out: Path) -> _Step:
            out.mkdir(exist_ok=True)
            return _Step(unit, replace(command, reads=(*command.reads, self._sources, *map(Path, recipe.outside))), out)

        supplied = supply(recipe, toolkit)
        if parts.linker:
            supply(replace(recipe, libraries=()), parts.linker)
        for index, (unit, out) in enumerate(zip(recipe.units, self._folders, strict=True)):
            source, flags = unit.source, [*unit.flags, *supplied]
            if parts.ptx:
                out.mkdir()
                (out / "module.ptx").write_text(parts.ptx[index])
                source = str(out / "module.ptx")
            command = compile_command(
                toolkit, source=source, flags=flags, out=out, relocatable=recipe.separate, **common
            )
            yield step(unit, command, out)
        if recipe.separate and not self._failure:
            out, objects = self._out / "link", [folder / "module.o" for folder in self._folders]
            link = link_command(
                parts.linker or toolkit, objects=objects, flags=recipe.units[0].flags, out=out, **common
            )
            yield step(None, link, out)

    def _keys(self) -> Keys:
        return Keys(self._recipe, self._toolkit, self._arch, self._sources)

    def _with_text_key(self, result: BuildResult) -> BuildResult:
        """A kernel that only its symbol tells from another has another name in each copy of the sources."""
        named = zip(result.figures.measurements, result.names, strict=True)
        if any(name != kernel_name(measurement.symbol) for measurement, name in named):
            return result
        if compiler_of(self._toolkit).has_host_compiler:
            return self._keys().of_preprocessed(result, self._folders)
        return self._keys().of_sources(result)

    def _step(self, unit: Unit | None, command: Command, out: Path) -> None:
        name = unit.source if unit else LINKED
        outcome = self._compile(unit, command, out) if unit else self._runner.run(command)
        cubin, ptx = outputs(out)
        if name.endswith(".ptx"):
            ptx = ptx or self._cwd / name
        if not outcome.succeeded:
            failure = self._failure_of(unit, outcome, out)
            self._failure = self._failure or failure
            cubin = None
        self._commands.append(command)
        self._outcomes.append(outcome)
        log = outcome.output.replace(str(self._out), "$OUT")
        self._modules.append(
            ModuleOutput(name, log, cubin and cubin.read_bytes(), ptx and ptx.read_text(errors="replace"))
        )

    def _compile(self, unit: Unit, command: Command, out: Path) -> CommandResult:
        runner, toolkit = self._runner, self._toolkit
        outcome, included = run_traced(runner, toolkit, command, out)
        is_preprocessed = compiler_of(toolkit).has_host_compiler and not command.argv[-1].endswith(".ptx")
        if is_preprocessed and not (outcome.succeeded or outcome.limit or included):
            flags = [*unit.flags, *supply(self._recipe, toolkit)]
            included = included_before_error(runner, toolkit, command, self._arch, unit.source, flags, out)
        self._included[unit.source] = included
        return outcome

    def _failure_of(self, unit: Unit | None, outcome: CommandResult, out: Path) -> Failure:
        require_sound(self._toolkit)
        failure = classify(outcome, out, self._timeout)
        if not failure.stopped_by:
            step = FailedStep(outcome, failure.status == "crashed", self._recipe, unit, self._sources)
            if reason := compiler_of(self._toolkit).why_unsupported(self._toolkit, step):
                return Failure("unsupported", reason)
        if unit is None and failure.status == "crashed":
            return failure._replace(reason=f"in the device link: {failure.reason}")
        return failure

    def _figures(self) -> Figures:
        if self._modules[-1].name == LINKED:
            return read_linked(self._modules[:-1], self._modules[-1], self._arch)
        if self._failure and self._failure.status != "failed":
            # The modules before the one that died still tell what they need of constant memory.
            done = [found for module in self._modules[:-1] for found in read_module(module, self._arch).modules]
            return Figures(modules=(*done, *(Module(unit.source) for unit in self._recipe.units[len(done) :])))
        each = [read_module(module, self._arch) for module in self._modules]
        diagnostics = [
            ModuleDiagnostic(**vars(diagnostic), module=module.name) if self._failure else diagnostic
            for module, figures in zip(self._modules, each, strict=True)
            for diagnostic in figures.diagnostics
        ]
        return Figures(
            () if self._failure else tuple(measurement for figures in each for measurement in figures.measurements),
            tuple(module for figures in each for module in figures.modules),
            tuple(diagnostics),
        )

    def _result(self) -> BuildResult:
        figures = self._figures()
        products = {unit.source: out for unit, out in zip(self._recipe.units, self._folders, strict=True)}
        own_folders = [self._sources, *map(Path, self._recipe.outside)]
        figures = replace(figures, modules=mark_library_constants(figures.modules, products, own_folders))
        status, reason, stopped_by = self._failure or ("ok", None, None)
        included = [each for of_module in self._included.values() for each in of_module]
        missing = [name for outcome in self._outcomes if not outcome.succeeded for name in missing_in(outcome.output)]
        return BuildResult(
            status,
            reason and reason.replace(str(self._out), "$OUT"),
            figures,
            distinct_names(figures.measurements),
            std=standard_used(self._toolkit, self._recipe.units[0].flags, self._modules[0].log),
            host_compiler=self._toolkit.newer_gcc,
            command=self._script(),
            log="".join(module.log for module in self._modules),
            compile_seconds=sum(outcome.seconds for outcome in self._outcomes),
            cpu_seconds=sum(outcome.cpu_seconds for outcome in self._outcomes),
            peak_memory=max(outcome.peak_memory for outcome in self._outcomes),
            time_limit=self._timeout,
            stopped_by=stopped_by,
            reads=sorted_reads(included, missing, self._recipe, self._sources, self._toolkit),
        )

    def _script(self) -> str:
        """The commands as shell lines that run as they are, with $OUT for the scratch folder."""

        def quoted(word: str) -> str:
            word = "python3" if word == PYTHON else word
            return "$OUT".join(shlex.quote(part) if part else "" for part in word.split(str(self._out))) or "''"

        folders = " ".join(f"$OUT/{folder.name}" for folder in sorted(self._out.iterdir()))
        lines = [f"OUT=$(mktemp -d) && mkdir {folders} && cd {shlex.quote(str(self._cwd))}"]
        for command in self._commands:
            variables = [f"{name}={value}" for name, value in command.env.items()]
            words = ["-i", *variables, *command.argv]
            lines.append(" ".join(map(quoted, [*self._env_program(command), *words])))
        return "\n".join(lines)

    def _env_program(self, command: Command) -> list[str]:
        if not command.image:
            return ["env"]
        volumes = [f"--volume={folder}:{folder}:ro" for folder in (self._sources, *self._recipe.outside)]
        place = [*volumes, f"--volume={self._out}:{self._out}", f"--workdir={self._cwd}"]
        return ["docker", "run", "--rm", "--network=none", "--user=0", *place, "--entrypoint=env", command.image]
