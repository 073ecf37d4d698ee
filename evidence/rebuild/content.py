"""A file's bytes in a stored result. Sources need not be UTF-8, so JSON holds one character for each byte."""

from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer

Content = Annotated[
    bytes,
    BeforeValidator(lambda value: value.encode("latin-1") if isinstance(value, str) else value),
    PlainSerializer(lambda content: content.decode("latin-1"), return_type=str, when_used="json"),
]
