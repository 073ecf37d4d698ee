"""Writes repro.sh: the very commands that were measured, in front of a part that is the same in every bundle."""

import posixpath
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...collector.compilers import COMPILERS, Toolkit, compiler_of
from ...collector.compilers.nvrtc import NVRTC_PROGRAM
from ...collector.sources.flags import read_flags
from ...collector.toolkits.on_demand import header_packages
from ...common.compilers import NVCC
from ...common.versions import version_order
from ...config.libraries import LIBRARIES, RUNTIME, of_nvcc
from ...db.recipe import Recipe
from .archive import Files

_SHIPPED = Path(__file__).parent / "shipped"
_OUT = Path("/\0")
"""Stands for the script's "$out". No flag can hold a NUL."""
_PASTED_OUT = '"$OUT"'
_FOR_PTXAS = {
    ("-G", "--device-debug"): ("-g", "--dont-merge-basicblocks", "--return-at-end"),
    ("-lineinfo", "--generate-line-info"): ("--generate-line-info",),
    ("-ewp", "--extensible-whole-program"): ("-ewp",),
}
_SAME_IN_PTXAS = ("maxrregcount", "fmad", "Ofc", "Ofast-compile")

Step = tuple[str, list[str]]
"""A name, and the words after the program."""


class Commands(NamedTuple):
    """What the reader of a report pastes into a shell."""

    how: str
    lines: Sequence[str]


def steps_of(recipe: Recipe, toolkit: Toolkit, arch: str) -> list[Step]:
    compiler, steps = compiler_of(toolkit), []
    for index, unit in enumerate(recipe.units):
        words = compiler.compile_arguments(toolkit, unit.source, arch, unit.flags, _OUT / str(index), recipe.separate)
        steps.append((str(index), words))
    if recipe.separate:
        objects = [_OUT / name / "module.o" for name, _ in steps]
        steps.append(("link", compiler.link_arguments(objects, arch, recipe.units[0].flags, _OUT / "link")))
    return steps


def ptx_steps(recipe: Recipe, files: Sequence[str], arch: str) -> list[Step]:
    """`files` has each unit's PTX."""
    mode = ["-c"] if recipe.separate else []
    cubins = [str(_OUT / str(index) / "module.cubin") for index in range(len(files))]
    steps = [
        (str(index), ["-v", f"-arch={arch}", *mode, *ptxas_options(unit.flags), "-o", cubins[index], files[index]])
        for index, unit in enumerate(recipe.units)
    ]
    link = ["-v", f"-arch={arch}", "-o", str(_OUT / "link" / "linked.cubin"), *cubins]
    return [*steps, ("link", link)] if recipe.separate else steps


def ptxas_options(flags: Sequence[str]) -> Iterator[str]:
    """What nvcc passes on to ptxas."""
    for name, value in read_flags(flags):
        if name == "-Xptxas":
            yield from (word for word in (value or "").replace(",", " ").split() if word not in ("-v", "--verbose"))
        elif name.lstrip("-") in _SAME_IN_PTXAS:
            yield f"{name}={value}"
        else:
            yield from next((options for names, options in _FOR_PTXAS.items() if name in names), ())


def shell_words(words: Sequence[str], out: str = '"$out"') -> str:
    def quoted(word: str) -> str:
        return out.join(shlex.quote(part) if part else "" for part in word.split(str(_OUT))) or "''"

    return " ".join(map(quoted, words))


def source_commands(recipe: Recipe, toolkit: Toolkit, arch: str) -> Commands:
    where = posixpath.normpath(f"source/{recipe.directory}")
    steps = steps_of(recipe, toolkit, arch)
    lines, program, given = [_making_folders(steps)], "nvcc", "either toolkit's nvcc on PATH"
    if toolkit.compiler != NVCC:
        lines.append("LIBNVRTC=${LIBNVRTC:-/usr/local/cuda/lib64/libnvrtc.so}")
        driver = posixpath.relpath("/repro/nvrtc.py", f"/{where}")
        program = f'LD_LIBRARY_PATH=$(dirname "$LIBNVRTC") CUDA_CACHE_DISABLE=1 python3 {driver} "$LIBNVRTC"'
        given = "LIBNVRTC set to either toolkit's libnvrtc.so"
    headers = ""
    if _takes_runtime(toolkit, recipe):
        lines.append("CUDA_INCLUDE=${CUDA_INCLUDE:-/usr/local/cuda/include}")
        headers, given = ' -I"$CUDA_INCLUDE" -I"$CUDA_INCLUDE"/cccl', f"{given} and CUDA_INCLUDE to its headers"
    lines += [f"{program} {shell_words(words, _PASTED_OUT)}{headers}" for _, words in steps]
    return Commands(f"Run in {where}, with {given}", lines)


def ptx_commands(sides: Mapping[str, Sequence[Step]]) -> Commands:
    lines = [
        f'"${side.upper()}"/bin/{"nvlink" if name == "link" else "ptxas"} {shell_words(words, _PASTED_OUT)}'
        for side, steps in sides.items()
        for name, words in steps
    ]
    how = "Run in the bundle, with GOOD and BAD set to the toolkits' folders"
    return Commands(how, [_making_folders(sides["good"]), *lines])


def _takes_runtime(toolkit: Toolkit, recipe: Recipe) -> bool:
    return toolkit.compiler != NVCC and RUNTIME in recipe.libraries


def _making_folders(steps: Sequence[Step]) -> str:
    return f"OUT=$(mktemp -d) && mkdir {' '.join(f'{_PASTED_OUT}/{name}' for name, _ in steps)}"


def source_builds(codes: Mapping[str, Recipe], toolkit: Toolkit, arch: str) -> list[str]:
    """`codes` are by their folder in the bundle. The other compiler is offered too, if it can take the flags."""
    usable = [toolkit]
    for name, compiler in COMPILERS.items():
        other = replace(toolkit, compiler=name)
        if name != toolkit.compiler and not any(compiler.why_not_tried(other, recipe) for recipe in codes.values()):
            usable.append(other)
    lines = [f"code=source compilers=({' '.join(each.compiler for each in usable)})"]
    for code, recipe in codes.items():
        folder = shlex.quote(str(Path(code, recipe.directory)))
        for each in usable:
            program = f'"${{{each.compiler}[@]}}"'
            headers = ' "${runtime_headers[@]}"' if _takes_runtime(each, recipe) else ""
            steps = steps_of(recipe, each, arch)
            calls = [f"  step {name} {program} {shell_words(words)}{headers}" for name, words in steps]
            lines += ["", f"{code}_with_{each.compiler}() {{", f'  cd "$here"/{folder} || return', *calls, "}"]
    return lines


def ptx_builds(sides: Mapping[str, Sequence[Step]]) -> list[str]:
    lines = ["code=ptx compilers=(ptxas)", "", "ptx_with_ptxas() {", '  cd "$here" || return', "  case $side in"]
    for side, steps in sides.items():
        calls = [f'      step {n} "${"nvlink" if n == "link" else "ptxas"}" {shell_words(words)}' for n, words in steps]
        lines += [f"    {side})", *calls, "      ;;"]
    return [*lines, "  esac", "}"]


def script_files(
    finding: str, arch: str, seconds: float, builds: Sequence[str], sides: Mapping[str, Toolkit], needs: Sequence[str]
) -> Files:
    calls = {side: " && ".join(map(shlex.join, fetches_of(toolkit, needs))) for side, toolkit in sides.items()}
    fetches = [f"fetch_{side}() {{ {call}; }}" for side, call in calls.items()]
    settings = f"id={shlex.quote(finding)} arch={shlex.quote(arch)} seconds={seconds:g}"
    script = (_SHIPPED / "repro.sh").read_text().replace("#@BUILDS@", "\n".join([settings, *builds, "", *fetches]))
    return {
        "repro.sh": script.encode(errors="surrogateescape"),
        "repro/judge.py": (_SHIPPED / "judge.py").read_bytes(),
        "repro/trial.cu": (_SHIPPED / "trial.cu").read_bytes(),
        "repro/nvrtc.py": NVRTC_PROGRAM.read_bytes(),
    }


def fetches_of(toolkit: Toolkit, libraries: Sequence[str] = ()) -> list[list[str]]:
    """The packages that were measured or, for a toolkit of the user's own, the published ones of its version."""
    if toolkit.source not in ("conda-forge", "wheels"):
        version, release = toolkit.version, toolkit.release
        if version_order(version)[0] < 12:
            return [["from_conda", f"cudatoolkit={release}"]]
        if version_order(version)[0] < 13:
            specs = [f"cuda-nvcc-impl={version}", f"cuda-version={release}", "libcurand-dev", "gxx=11"]
            specs += [LIBRARIES[name].conda_package for name in of_nvcc(libraries)]
            return [["from_conda", *specs]]
        pins = [f"{name}=={version}.*" for name in ("nvidia-cuda-nvcc", "nvidia-nvvm", "nvidia-cuda-crt")]
        pins += [f"nvidia-{LIBRARIES[name].wheel}" for name in of_nvcc(libraries)]
        return [["from_pip", *pins, f"nvidia-cuda-runtime=={release}.*", f"nvidia-cuda-cccl<={release}.999"]]
    headers = header_packages(toolkit, libraries)
    wheels = [
        f"{name}=={version}.*" for name, version in (toolkit.parts | headers).items() if name.startswith("nvidia-")
    ]
    conda = [
        f"{name}={version}"
        for name, version in toolkit.parts.items()
        if name.startswith(("cuda", "libcurand", "gxx_impl", "sysroot")) and toolkit.source == "conda-forge"
    ]
    conda += [f"{name}={version}" for name, version in headers.items() if not name.startswith("nvidia-")]
    return [[way, *specs] for way, specs in (("from_conda", conda), ("from_pip", wheels)) if specs]
