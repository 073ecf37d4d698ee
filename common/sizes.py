"""Amounts of disk, as users write and read them."""

import re
from typing import Annotated

from pydantic import BeforeValidator, ByteSize, TypeAdapter

# 0    500MB    2.5 GiB    5G
_SIZE = re.compile(r"0|\d+(?:\.\d+)? ?(?:[kmgt](?:i?b)?|b)", re.IGNORECASE | re.ASCII)


def parse_size(given: object) -> int:
    """Raises ValueError. A bare `20` is refused: it would mean 20 bytes to us and 20 GB to its writer."""
    text = str(given).strip()
    if not _SIZE.fullmatch(text):
        raise ValueError(f"{text!r} is not a size. Write it as 500MB, 2.5GB or 10GiB.")
    return int(TypeAdapter(ByteSize).validate_python(text.lower().removesuffix("b") + "b"))


def size_text(size: int) -> str:
    return ByteSize(size).human_readable(decimal=True, separator=" ")


Size = Annotated[int, BeforeValidator(parse_size)]
