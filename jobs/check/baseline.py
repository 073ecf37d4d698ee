"""The baseline file: TOML with a line for each kernel, in a fixed order, and nothing of the machine or the day."""

import json
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeInt, StrictInt, ValidationError

from ...common.atomic_write import replacing
from ...common.errors import InputError
from ...config.model import Arch, Model
from ...db.metrics import METRICS, KernelFigures
from .state import BuildKey, CheckedBuild, CheckedKernel, Launch, State

BASELINE_FILE = "ptxwatch-baseline.toml"
MOST_BYTES = 64 * 2**20

_HEADING = (
    "# Written by `ptxwatch check --accept`. A figure that is left out is 0; cumulative_stack, the same as stack."
)
_UNKNOWN = "?"
_BESIDES_METRICS = {"max_threads": None, "required_threads": None, "advisory_codes": "", **Launch()._asdict()}
"""What else a kernel's line holds, with the value of each where it is left out."""
_MARKER = re.compile(r"^(?:<{7}|={7}|>{7}|\|{7})(?: .*)?$", re.MULTILINE)
_TOOLKIT = re.compile(r"\d{1,3}(?:\.\d{1,5}){1,3}:(?:nvcc|nvrtc|clang|nvc\+\+|triton|xla)", re.ASCII)
_PINS = re.compile(r"^\[toolkits\]\n(?:.+\n)*", re.MULTILINE)
_REMEDY = "`ptxwatch check --accept`, with no --case, --arch or --toolkit, writes it anew."


@dataclass
class Baseline:
    state: State = field(default_factory=dict)
    pins: dict[str, list[str]] = field(default_factory=dict)
    """The exact toolkits that each spec stood for."""


class _Module(Model):
    host_compiler: str | None = None
    constant_bytes: NonNegativeInt = 0
    kernels: dict[str, dict[str, StrictInt | str]] = Field(default_factory=dict)


class _File(Model):
    format: Literal[1]
    toolkits: dict[str, list[str]] = Field(default_factory=dict)
    host_compilers: dict[str, str] = Field(default_factory=dict)
    builds: dict[str, dict[str, dict[Arch, dict[str, _Module]]]] = Field(default_factory=dict)


def read_baseline(path: Path) -> Baseline:
    text = _text_of(path)
    if marker := _MARKER.search(text):
        line = text.count("\n", 0, marker.start()) + 1
        raise InputError(f"{path}: line {line} is the marker of a merge conflict. {_REMEDY}")
    try:
        return _parsed(text)
    except ValueError as error:
        raise InputError(f"{path} is not a baseline that can be read: {error}. {_REMEDY}") from None


def baseline_to_replace(path: Path) -> Baseline:
    """A damaged baseline gives its pins if it can. Another kind of file is never written over."""
    if not path.exists() or not (text := _text_of(path)).strip():
        return Baseline()
    try:
        return _parsed(text)
    except ValueError:
        if _HEADING not in text:
            raise InputError(f"{path} is not a baseline, and was not changed. Name another with --baseline.") from None
    pins = _PINS.search(text)
    lines = dict.fromkeys(_MARKER.sub("", pins[0]).splitlines()) if pins else {}
    try:
        # Where both sides of a conflict pin one spec, the later line holds.
        return _parsed("\n".join(["format = 1", *{line.rpartition(" = ")[0] or line: line for line in lines}.values()]))
    except ValueError:
        return Baseline()


def write_baseline(path: Path, baseline: Baseline) -> bool:
    """Whether that changed the file."""
    text = baseline_text(baseline)
    if path.exists() and _text_of(path) == text:
        return False
    with replacing(path) as file:
        file.write(text.encode())
    return True


def baseline_text(baseline: Baseline) -> str:
    lines = [_HEADING, "format = 1", "", "[toolkits]"]
    lines += [f"{_quoted(spec)} = {json.dumps(names)}" for spec, names in sorted(baseline.pins.items())]
    if usual_hosts := _usual_host_compilers(baseline.state):
        lines += ["", "[host_compilers]", *(f"{_quoted(name)} = {_quoted(host)}" for name, host in usual_hosts.items())]
    for key in sorted(baseline.state, key=lambda key: key.order):
        built, table = baseline.state[key], f"builds.{_quoted(key.case)}.{_quoted(key.toolkit)}.{key.arch}"
        modules: dict[str, list[str]] = defaultdict(list)
        for module, size in built.constants.items():
            if size:
                modules[module].append(f"constant_bytes = {size}")
        for kernel in sorted(built.kernels, key=lambda kernel: kernel.name):
            modules[kernel.module].append(f"kernels.{_quoted(kernel.name)} = {{ {_figures_text(kernel)} }}")
        is_usual = built.host_compiler == usual_hosts.get(key.toolkit)
        host = [] if is_usual else [f"host_compiler = {_quoted(built.host_compiler or _UNKNOWN)}"]
        for module in sorted(modules):
            lines += ["", f"[{table}.{_quoted(module)}]", *host, *modules[module]]
        if not modules:
            lines += ["", f"[{table}]"]
    return "\n".join(lines) + "\n"


def _usual_host_compilers(state: State) -> dict[str, str]:
    """By toolkit, the one that most of its builds had."""
    uses = Counter((key.toolkit, built.host_compiler) for key, built in state.items() if built.host_compiler)
    return dict(sorted(uses, key=lambda pair: (pair[0], uses[pair], pair[1])))


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _when_left_out(stack: Any) -> dict[str, Any]:
    """All that a kernel's line can hold, in order, with the value of each where it is left out."""
    metrics = {name: metric.absent for name, metric in METRICS.items() if metric.in_baseline}
    return metrics | {"cumulative_stack": stack} | _BESIDES_METRICS


def _figures_text(kernel: CheckedKernel) -> str:
    values = kernel.figures._asdict() | kernel.launch._asdict()
    parts = []
    for name, usual in _when_left_out(kernel.figures.stack).items():
        if values[name] != usual:
            value = _UNKNOWN if values[name] is None else values[name]
            parts.append(f"{name} = {_quoted(value) if isinstance(value, str) else value}")
    return ", ".join(parts)


def _text_of(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path}: larger than the limit of {MOST_BYTES // 2**20} MB")
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        ways = "Make one with `ptxwatch check --accept`, or use --against-commit or --against-toolkit."
        raise InputError(f"there is no baseline at {path}. {ways}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8, as TOML requires.") from None


def _parsed(text: str) -> Baseline:
    """Raises ValueError."""
    try:
        data = _File.model_validate(tomllib.loads(text))
    except RecursionError:
        raise ValueError("nested too deeply") from None
    except ValidationError as error:
        problem = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None
    state: State = {}
    for case, toolkits in data.builds.items():
        for toolkit, archs in toolkits.items():
            for arch, modules in archs.items():
                own_hosts = (module.host_compiler for module in modules.values() if module.host_compiler)
                host = next(own_hosts, data.host_compilers.get(toolkit)) if modules else None
                built = CheckedBuild(host_compiler=None if host == _UNKNOWN else host)
                state[BuildKey(case, toolkit, arch)] = built
                for name, module in modules.items():
                    built.constants[name] = module.constant_bytes
                    built.kernels += [_kernel(name, kernel, given) for kernel, given in module.kernels.items()]
    for name in [*(key.toolkit for key in state), *(name for names in data.toolkits.values() for name in names)]:
        if not _TOOLKIT.fullmatch(name):
            raise ValueError(f"{name!r} is not an exact toolkit such as 12.9.86:nvcc")
    return Baseline(state, data.toolkits)


def _kernel(module: str, kernel: str, given: Mapping[str, int | str]) -> CheckedKernel:
    known = {name: None if value == _UNKNOWN else value for name, value in given.items()}
    values = _when_left_out(known.get("stack", METRICS["stack"].absent))
    for name, value in known.items():
        valid = isinstance(value, str) if name == "advisory_codes" else isinstance(value, int) and value >= 0
        if name not in values or not (valid or value is None):
            raise ValueError(f"{kernel} has {name} = {value!r}")
    if "registers" not in known or 0 in (known.get("block_size"), known.get("required_threads")):
        raise ValueError(f"{kernel} lacks its registers, or has a block of no threads")
    values |= known
    launch = Launch(values.pop("block_size"), values.pop("dynamic_smem") or 0)
    return CheckedKernel(module, kernel, KernelFigures(**values), launch)
