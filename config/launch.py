"""How to run one of a case's kernels on a GPU: a `[launches.NAME]` table."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from math import isfinite, prod
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ..common.errors import unknown
from .model import Model

FORMATS = {
    "i8": "b",
    "u8": "B",
    "i16": "h",
    "u16": "H",
    "i32": "i",
    "u32": "I",
    "i64": "q",
    "u64": "Q",
    "f16": "e",
    "f32": "f",
    "f64": "d",
}
MOST_VALUE_BYTES = 2**16
MOST_BUFFER_BYTES = 2**36
_MOST_NESTING = 16
_POINTER_BYTES = 8
_MOST_GRID = (2**31 - 1, 65_535, 65_535)
_MOST_BLOCK = (1024, 1024, 64)


class Laid(NamedTuple):
    """A value as C lays it out."""

    data: bytes
    alignment: int
    pointers: tuple[tuple[int, str], ...] = ()
    """The offset and buffer of each address, which is zero in `data`."""


def lay_out(value: Any, depth: int = 0) -> Laid:
    """`"i32 5"`, `"&buffer"`, `"pad 12"`, or a list of values, which is a struct. Raises ValueError."""
    if isinstance(value, list | tuple):
        if depth >= _MOST_NESTING:
            raise ValueError(f"structs may be nested {_MOST_NESTING} deep")
        return _struct([lay_out(member, depth + 1) for member in value])
    kind, *numbers = str(value).split() or [""]
    if kind.startswith("&") and not numbers:
        return Laid(bytes(_POINTER_BYTES), _POINTER_BYTES, ((0, kind[1:]),))
    if kind == "pad" and len(numbers) == 1 and numbers[0].isdecimal() and int(numbers[0]) <= MOST_VALUE_BYTES:
        return Laid(bytes(int(numbers[0])), 1)
    if kind not in FORMATS or not numbers:
        raise ValueError(
            f'{value!r} is not a value. Write a type and a number, as in "i32 5" or "f32 0.5", "&NAME" for a buffer\'s '
            f"address, or a list of values for a struct. The types are {', '.join(FORMATS)}"
        )
    return Laid(b"".join(_packed(kind, number) for number in numbers), struct.calcsize(f"<{FORMATS[kind]}"))


def _packed(kind: str, number: str | float) -> bytes:
    try:
        if kind.startswith("f"):
            return struct.pack(f"<{FORMATS[kind]}", float(number))
        whole = int(number, 0) if isinstance(number, str) else int(number) if number == int(number) else None
        return struct.pack(f"<{FORMATS[kind]}", whole)
    except (ValueError, OverflowError, struct.error):
        raise ValueError(f"{number} does not fit the type {kind}") from None


def _struct(members: list[Laid]) -> Laid:
    data, pointers = bytearray(), []
    for member in members:
        data += bytes(-len(data) % member.alignment)
        pointers += [(len(data) + offset, buffer) for offset, buffer in member.pointers]
        data += member.data
        if len(data) > MOST_VALUE_BYTES:
            raise ValueError(f"a value may have {MOST_VALUE_BYTES:,} bytes")
    alignment = max((member.alignment for member in members), default=1)
    # In C++ an empty struct takes a byte.
    return Laid(bytes(data + bytes(-len(data) % alignment)) or bytes(1), alignment, tuple(pointers))


def _value(value: Any) -> Any:
    lay_out(value)
    return value


def _three(value: Any) -> Any:
    sizes = list(value) if isinstance(value, list | tuple) else [value]
    return sizes + [1] * (3 - len(sizes)) if sizes else sizes


def _type(name: str) -> str:
    if name not in FORMATS:
        raise ValueError(str(unknown("type", name, FORMATS)))
    return name


def _number(value: Any) -> Any:
    with suppress(TypeError, ValueError, OverflowError):
        if isfinite(float(value)):
            return value if type(value) is int else float(value)
    raise ValueError(f"{value!r} is not a finite number")


def _output(value: Any) -> Any:
    if type(value) is not bool and value != "unordered":
        raise ValueError('write true, false or "unordered"')
    return value


Value = Annotated[Any, AfterValidator(_value)]
Count = Annotated[int, Field(ge=1)]
Sizes = Annotated[tuple[Count, Count, Count], BeforeValidator(_three)]
Number = Annotated[int | float, BeforeValidator(_number)]


class Buffer(Model):
    """Zeros, unless `fill`, `random` or `sequence` says otherwise."""

    type: Annotated[str, AfterValidator(_type)]
    count: Count
    fill: Number | None = None
    random: tuple[Number, Number] | None = None
    """Uniform from the first up to the second, which whole numbers never reach."""
    sequence: tuple[Number, Number] | None = None
    """The first value and the step."""
    output: Annotated[bool | Literal["unordered"], BeforeValidator(_output)] = False

    @property
    def size(self) -> int:
        return self.count * struct.calcsize(f"<{FORMATS[self.type]}")

    @model_validator(mode="after")
    def _contents_fit(self) -> Self:
        if sum(given is not None for given in (self.fill, self.random, self.sequence)) > 1:
            raise ValueError("give only one of fill, random and sequence")
        if self.size > MOST_BUFFER_BYTES:
            raise ValueError(f"a buffer may have {MOST_BUFFER_BYTES // 2**30} GiB")
        ends = [self.fill or 0]
        if self.random:
            low, high = self.random
            if low >= high:
                raise ValueError("random is [low, high], with low below high")
            ends = [low, high if self.type.startswith("f") else high - 1]
        if self.sequence:
            first, step = self.sequence
            ends = [first, first + step * min(self.count - 1, 1), first + step * (self.count - 1)]
        for end in ends:
            _packed(self.type, end)
        return self


class Call(Model):
    kernel: str | None = None
    grid: Sizes | None = None
    block: Sizes | None = None
    dynamic_smem: Annotated[int, Field(ge=0, le=2**24)] = 0
    arguments: tuple[Value, ...] = ()

    def check_shape(self) -> None:
        if self.grid is None or self.block is None:
            raise ValueError("a kernel needs both grid and block")
        for name, sizes, limits in (("grid", self.grid, _MOST_GRID), ("block", self.block, _MOST_BLOCK)):
            if any(size > limit for size, limit in zip(sizes, limits, strict=True)):
                raise ValueError(f"a {name} may be at most {list(limits)}, not {list(sizes)}")
        if prod(self.block) > _MOST_BLOCK[0]:
            raise ValueError(f"a block may have {_MOST_BLOCK[0]} threads, not {prod(self.block)}")


class Step(Call):
    """Runs a kernel, or writes a `__constant__` or `__device__` variable."""

    symbol: str | None = None
    offset: Annotated[int, Field(ge=0)] = 0
    value: Value | None = None
    buffer: str | None = None
    """The one whose contents the variable gets."""

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if (self.kernel is None) == (self.symbol is None):
            raise ValueError("a set-up step names either a kernel or a symbol")
        if self.kernel is not None:
            self.check_shape()
            if self.offset or self.value is not None or self.buffer is not None:
                raise ValueError("offset, value and buffer are for a symbol, not a kernel")
        elif (self.value is None) == (self.buffer is None):
            raise ValueError(f"symbol {self.symbol} needs either a value or a buffer")
        elif self.grid or self.block or self.arguments or self.dynamic_smem:
            raise ValueError("grid, block, dynamic_smem and arguments are for a kernel, not a symbol")
        return self


class Launch(Call):
    """Its `kernel` is a pattern, by default the table's own name."""

    seed: int = 0
    buffers: dict[str, Buffer] = Field(default_factory=dict)
    setup: tuple[Step, ...] = ()
    setup_code: str = ""
    """CUDA source for set-up kernels. It is compiled apart, so it cannot change what is measured."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        self.check_shape()
        for name in self._buffers_named():
            if name not in self.buffers:
                raise ValueError(str(unknown("buffer", name, self.buffers)))
        return self

    def _buffers_named(self) -> Iterator[str]:
        values = [value for call in (self, *self.setup) for value in call.arguments]
        values += [step.value for step in self.setup if step.value is not None]
        yield from (name for value in values for _, name in lay_out(value).pointers)
        yield from (step.buffer for step in self.setup if step.buffer is not None)
