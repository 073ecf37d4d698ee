"""Guesses from a project's files how its CUDA sources are built, where there is no compile database to tell."""

import glob
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...common.errors import InputError
from .includes import IncludeScanner
from .system_headers import SYSTEM_FOLDERS

MOST_ENTRIES = 500_000

_VENDORED = re.compile(r"(?:third|3rd)[_-]?party|extern(?:als?)?|vendor|_?deps|subprojects", re.IGNORECASE)
_MARKS_OF_OUTPUT = {"CMakeCache.txt", "meson-private", "pyvenv.cfg", "conda-meta"}
_BUILD_FILE = re.compile(r"CMakeLists\.txt|(?:GNU)?[Mm]akefile|meson\.build|setup\.py|.+\.(?:cmake|mk)")
_INCLUDED = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".cu", ".inl", ".inc", ".ipp", ".tpp")
# CUDA's headers whose names libraries also use: CUTLASS has an mma.h of its own, and includes both.
_OF_CUDA = (
    *("mma.h", "cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h"),
    *("cooperative_groups.h", "math_constants.h", "math_functions.h", "vector_types.h", "vector_functions.h"),
)
_FLAG = re.compile(
    r"(?<![\w-])--?(use_fast_math|expt-relaxed-constexpr|(?:expt-)?extended-lambda|extra-device-vectorization"
    r"|maxrregcount=\d+)\b"
)
# -std=c++17    set(CMAKE_CUDA_STANDARD 20)    cuda_std_20
_STD = re.compile(r"(?:std[= ]c\+\+|CUDA_STANDARD +|cuda_std_)(14|17|20|23)\b")
# -arch=sm_86    -gencode arch=compute_80,code=sm_80
_ARCH_IN_FLAG = re.compile(r"\bsm_(\d{2,3}[af]?)\b")
# set(CMAKE_CUDA_ARCHITECTURES 70 80-real)    CUDA_ARCHITECTURES "75;90a"    TORCH_CUDA_ARCH_LIST="8.0 9.0+PTX"
_ARCH_LIST = re.compile(
    r"""(?:CUDA_ARCHITECTURES|TORCH_CUDA_ARCH_LIST)((?:[\s"'\];=]+\d[\d.]+[af]?(?:-real|-virtual|\+PTX)?)+)"""
)
_SEPARATE = re.compile(r"-rdc[= ]true|relocatable-device-code[= ]true|\s-dc\b|SEPARABLE_COMPILATION +(?:ON|TRUE)")


@dataclass(frozen=True)
class Survey:
    """Paths are relative to the project's folder."""

    patterns: list[str]
    exclude: list[str]
    sources: list[str]
    includes: list[str]
    flags: list[str]
    separate: bool
    archs: list[str]
    build_files: list[str]
    """Those that gave `flags` or `separate`."""


def survey(folder: Path, scanner: IncludeScanner) -> Survey:
    files, skipped = _files(folder)
    own = [file for file in files if not any(_VENDORED.fullmatch(part) for part in file.parts[:-1])]
    sources = [file for file in own if file.suffix == ".cu"] or [file for file in own if file.suffix == ".ptx"]
    if not sources:
        raise InputError(
            f"there is no .cu or .ptx file and no compile database for nvcc under {folder}. "
            "Run this in the project's folder, or name the database."
        )
    includes, included = _include_folders(folder, sources, files, scanner)
    suffix = sources[0].suffix
    tops = sorted({file.parts[0] if len(file.parts) > 1 else "" for file in sources})
    foreign = {*skipped, *(_vendored_folder(file) for file in set(files) - set(own) if file.suffix == suffix)}
    sources = [file for file in sources if file not in included] or sources
    exclude = [path for path in foreign if path.parts[0] in tops]
    exclude += [file for file in included if file.suffix == suffix and file not in sources and file in own]
    texts = {file: _without_comments(folder / file) for file in own if _BUILD_FILE.fullmatch(file.name)}
    telling = [file for file, text in texts.items() if any(each.search(text) for each in (_FLAG, _STD, _SEPARATE))]
    text = "\n".join(texts[file] for file in telling) if suffix == ".cu" else ""
    flags = list({flag.partition("=")[0]: f"--{flag}" for flag in _FLAG.findall(text)}.values())
    return Survey(
        patterns=[f"{glob.escape(top)}/**/*{suffix}" if top else f"*{suffix}" for top in tops],
        exclude=sorted(map(str, exclude)),
        sources=sorted(map(str, sources)),
        includes=includes,
        flags=[*(f"-std=c++{std}" for std in sorted(_STD.findall(text))[-1:]), *flags],
        separate=bool(_SEPARATE.search(text)),
        archs=_archs_in("\n".join(texts.values())),
        build_files=sorted(map(str, telling)),
    )


def _archs_in(text: str) -> list[str]:
    in_lists = re.findall(r"\d{2,3}[af]?", " ".join(_ARCH_LIST.findall(text)).replace(".", ""))
    return sorted({f"sm_{number}" for number in (*_ARCH_IN_FLAG.findall(text), *in_lists)})


def _files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files that may matter, and the folders of build output, which are passed over."""
    files, skipped, seen = [], [], 0
    for parent, subfolders, names in os.walk(folder):
        here = Path(parent).relative_to(folder)
        if (seen := seen + len(subfolders) + len(names)) > MOST_ENTRIES:
            raise InputError(f"{folder} holds more than {MOST_ENTRIES:,} files. Run this in the project's own folder.")
        if here.parts and _MARKS_OF_OUTPUT & {*subfolders, *names}:
            skipped.append(here)
            subfolders.clear()
            continue
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        names = [name for name in names if not name.startswith(".")]
        files += [here / name for name in names if name.endswith((*_INCLUDED, ".ptx")) or _BUILD_FILE.fullmatch(name)]
    return sorted(files), skipped


def _include_folders(
    folder: Path, sources: Sequence[Path], files: Sequence[Path], scanner: IncludeScanner
) -> tuple[list[str], set[Path]]:
    """The folders under which the sources' includes are found, and the files that they lead to."""
    by_name: dict[str, list[Path]] = defaultdict(list)
    for file in files:
        by_name[file.name].append(file)
    uses, included, pending = Counter[Path](), set[Path](), list(sources)
    while pending:
        here = pending.pop()
        for name, quoted in _names_in(folder / here, scanner):
            found = Path(os.path.normpath(here.parent / name))
            if not (quoted and scanner.read(folder / found)):
                fitting = [file for file in by_name.get(Path(name).name, ()) if f"/{file}".endswith(f"/{name}")]
                # A folder that holds a `math.h` of the project's own must not be put before the system's.
                if not fitting or (not quoted and _comes_with_a_toolkit(name)):
                    continue
                bases = {file.parents[len(Path(name).parts) - 1]: file for file in fitting}
                base = max(bases, key=lambda base: (len(os.path.commonpath([base, here])), uses[base]))
                uses[base] += 1
                found = bases[base]
            if found not in included:
                included.add(found)
                pending.append(found)
    return [str(base) for base, _ in uses.most_common()], included


def _comes_with_a_toolkit(name: str) -> bool:
    return name in _OF_CUDA or any((system / name).is_file() for system in SYSTEM_FOLDERS)


def _names_in(path: Path, scanner: IncludeScanner) -> Iterator[tuple[str, bool]]:
    file = scanner.read(path)
    if file is None:
        return
    for include in file.includes:
        if include.name and not include.name.startswith("/"):
            yield include.name, include.quoted


def _vendored_folder(file: Path) -> Path:
    return next(parent for parent in reversed(file.parents) if _VENDORED.fullmatch(parent.name))


def _without_comments(path: Path) -> str:
    return re.sub(r"#.*", "", path.read_text(errors="replace")) if path.is_file() else ""
