"""Fits a declared launch to a cubin, and refuses one that does not fit before anything runs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...collector.names import function_name, kernel_name
from ...common.errors import InputError, unknown
from ...common.text import counted
from ...config.launch import FORMATS, Call, Launch, Step, lay_out
from ...config.settings import name_matches
from ...db.blobs import content_hash
from .interface import Interface
from .pack import BoundKernel, PackedKernel


def is_kernel_named(symbol: str, pattern: str) -> bool:
    name = kernel_name(symbol)
    return _any_named([symbol, name.brief, name.full], pattern)


def launches_of_kernel(launches: Mapping[str, Launch], names: Sequence[str]) -> dict[str, Launch]:
    return {key: launch for key, launch in launches.items() if _any_named(names, launch.kernel or key)}


def _any_named(names: Sequence[str], pattern: str) -> bool:
    return any(name in (pattern, kernel_name(pattern).full) or name_matches(name, pattern) for name in names)


def only_kernel(symbols: Iterable[str], pattern: str) -> str:
    everything = list(symbols)
    found = [symbol for symbol in everything if is_kernel_named(symbol, pattern)]
    if len(found) > 1:
        raise InputError(f"{pattern!r} could be any of {'; '.join(kernel_name(symbol).full for symbol in found)}")
    if not found:
        raise unknown("kernel", pattern, (kernel_name(symbol).brief for symbol in everything))
    return found[0]


def bind(launch: Launch, cubin: bytes, symbol: str, setup_cubin: bytes | None) -> BoundKernel:
    """Raises InputError. A set-up kernel is looked for in `setup_cubin` first."""
    own, key = Interface(cubin), content_hash(cubin)
    _check_arguments(launch, own, symbol)
    targets = []
    for step in launch.setup:
        if step.kernel is None:
            targets.append(PackedKernel(cubin=key, symbol=_variable(launch, step, own)))
            continue
        apart = Interface(setup_cubin).kernels if setup_cubin else []
        is_apart = any(is_kernel_named(each, step.kernel) for each in apart)
        kernel = only_kernel(apart if is_apart else [*apart, *own.kernels], step.kernel)
        home = setup_cubin if setup_cubin and is_apart else cubin
        _check_arguments(step, Interface(home), kernel)
        targets.append(PackedKernel(cubin=content_hash(home), symbol=kernel))
    return BoundKernel(cubin=key, symbol=symbol, variables=tuple(own.globals), targets=tuple(targets))


def for_the_program(launch: Launch) -> dict[str, Any]:
    """The launch with every value laid out, so that the program needs to know nothing of C."""
    buffers = [
        buffer.model_dump()
        | {"name": name, "format": FORMATS[buffer.type], "size": buffer.size, "seed": f"{launch.seed} {name}"}
        for name, buffer in launch.buffers.items()
    ]
    return _call(launch) | {"buffers": buffers, "setup": [_step(launch, step) for step in launch.setup]}


def _step(launch: Launch, step: Step) -> dict[str, Any]:
    if step.kernel is not None:
        return _call(step)
    if step.buffer is not None:
        return {"offset": step.offset, "buffer": step.buffer, "size": launch.buffers[step.buffer].size}
    return {"offset": step.offset, "value": _value(step.value)}


def _call(call: Call) -> dict[str, Any]:
    shape = [*(call.grid or ()), *(call.block or ()), call.dynamic_smem]
    return {"shape": shape, "arguments": [_value(argument) for argument in call.arguments]}


def _value(value: Any) -> dict[str, Any]:
    laid = lay_out(value)
    return {"data": laid.data.hex(), "pointers": laid.pointers}


def _check_arguments(call: Call, interface: Interface, symbol: str) -> None:
    expected, name = interface.parameter_sizes(symbol), kernel_name(symbol).full
    given = [len(lay_out(argument).data) for argument in call.arguments]
    if len(given) != len(expected):
        raise InputError(
            f"{name} takes {counted(len(expected), 'argument')}{_sizes(expected)}, and is given {len(given)}"
        )
    for index, (size, wanted) in enumerate(zip(given, expected, strict=True)):
        if size != wanted:
            raise InputError(
                f"argument {index + 1} of {name} takes {counted(wanted, 'byte')}, "
                f"and {call.arguments[index]!r} has {size}"
            )


def _sizes(sizes: Sequence[int]) -> str:
    return f" ({', '.join(map(str, sizes))} bytes)" if sizes else ""


def _variable(launch: Launch, step: Step, interface: Interface) -> str:
    names = {symbol: function_name(symbol) for symbol in interface.variables}
    found = [s for s, name in names.items() if step.symbol in (s, name)]
    found = found or [s for s, name in names.items() if name.endswith(f"::{step.symbol}")]
    if len(found) > 1:
        raise InputError(f"variable {step.symbol!r} could be any of {', '.join(found)}")
    if not found:
        raise unknown("variable", str(step.symbol), names.values())
    size = len(lay_out(step.value).data) if step.buffer is None else launch.buffers[step.buffer].size
    if step.offset + size > (room := interface.variables[found[0]]):
        raise InputError(f"{step.symbol} has {room:,} bytes, and {size:,} are written at offset {step.offset:,}")
    return found[0]
