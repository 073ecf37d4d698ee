"""Reads TOML files into typed models, with errors that name the file, the key and the valid choices."""

import shlex
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from ..common.arch import parse_arch
from ..common.errors import InputError, unknown

MOST_BYTES = 2**20


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


M = TypeVar("M", bound=Model)


def _arch(text: str) -> str:
    try:
        return parse_arch(text)
    except InputError as error:
        raise ValueError(str(error)) from None


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _split_as_a_shell(value: Any) -> Any:
    return shlex.split(value) if isinstance(value, str) else value


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


Text = Annotated[str, BeforeValidator(_number_as_text)]
Arch = Annotated[Text, AfterValidator(_arch)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_listed)]
Words = Annotated[tuple[Text, ...], BeforeValidator(_split_as_a_shell)]
"""A list, or one string that is split as a shell splits it."""
Archs = Annotated[tuple[Arch, ...], BeforeValidator(_listed)]


def read_model(path: Path, model: type[M]) -> M:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path}: larger than the limit of {MOST_BYTES // 2**20} MB")
        # Floats stay text until a field wants a number, so that an unquoted 12.10 does not become release 12.1.
        return model.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig"), parse_float=str))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8, as TOML requires.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    except ValidationError as error:
        raise InputError(f"{path}: {_explain(error.errors()[0], model)}") from None


def _explain(problem: ErrorDetails, model: type[Model]) -> str:
    *table, key = problem["loc"] or [""]
    if problem["type"] == "extra_forbidden":
        where = f"in [{'.'.join(map(str, table))}]: " if table else ""
        return where + str(unknown("key", str(key), _model_at(model, table).model_fields))
    place = ".".join(part for part in problem["loc"] if isinstance(part, str))
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] not in ("value_error", "missing"):
        message += f", not {problem['input']!r}"
    return f"{place}: {message}" if place else message


def _model_at(model: type[Model], table: list[int | str]) -> type[Model]:
    parts = iter(table)
    for part in parts:
        annotation = model.model_fields[str(part)].annotation
        while not (isinstance(annotation, type) and issubclass(annotation, Model)):
            arguments = [argument for argument in get_args(annotation) if argument not in (str, ..., type(None))]
            if type(None) not in get_args(annotation):
                next(parts, None)
            annotation = arguments[0]
        model = annotation
    return model
