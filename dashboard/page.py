"""What a page is: a path, typed URL parameters, and a function from a view to components."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, get_origin

from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection

from ..common.errors import InputError
from . import links
from .jobs import Jobs

Query = Mapping[str, Sequence[str]]


class Params(BaseModel, frozen=True):
    """A page's URL parameters. A `list` field takes a repeated parameter, and an empty value means the default."""

    @classmethod
    def read(cls, query: Query) -> Any:
        given = {
            name: query[name] if get_origin(declared.annotation) is list else query[name][-1]
            for name, declared in cls.model_fields.items()
            if query.get(name)
        }
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
            name = fault["loc"][0] if fault["loc"] else "its parameters"
            if fault["type"] == "missing":
                raise InputError(f"the link has no `{name}`.") from None
            raise InputError(f"`{name}` cannot be {str(fault['input'])[:80]!r}. {fault['msg']}.") from None


P = TypeVar("P", bound=Params)


@dataclass(frozen=True)
class View(Generic[P]):
    """One look at one page."""

    connection: Connection
    path: str
    query: Query
    params: P
    jobs: Jobs | None = None
    """None on a read-only dashboard."""
    for_download: bool = False
    published: bool = False
    """For the static site, which has no server to page, sort or build anything."""
    downloads: dict[str, Callable[[], str | bytes]] = field(default_factory=dict)

    def url(self, **changes: Any) -> str:
        """This view with other parameters; None removes one. Tables go back to their first page."""
        kept = {name: values for name, values in self.query.items() if not name.endswith("-page")}
        return links.url(self.path, **(kept | changes))

    def offer(self, filename: str, content: Callable[[], str | bytes]) -> str:
        """The address of a download. Asking for it renders the page again, and then calls `content`."""
        self.downloads[filename] = content
        return self.url(download=filename)


@dataclass(frozen=True)
class Page(Generic[P]):
    path: str
    title: str
    params: type[P]
    render: Callable[[View[P]], Sequence[Any]]
    """Raises InputError for a link that names something that is not there."""
    in_menu: bool = True
