"""The address of every page. `more` holds any other of that page's parameters."""

from typing import Any
from urllib.parse import urlencode


def url(path: str, /, **params: Any) -> str:
    query = urlencode({name: value for name, value in params.items() if value not in (None, "")}, doseq=True)
    return f"{path}?{query}" if query else path


def overview(**more: Any) -> str:
    return url("/", **more)


def findings(**more: Any) -> str:
    return url("/findings", **more)


def finding(id_: str, **more: Any) -> str:
    return url("/finding", id=id_, **more)


def kernel(history: str, variant: str | None = None, **more: Any) -> str:
    """`history` names the kernel and its case in any database. Other pages also pass `arch`, `metric` and `toolkit`."""
    return url("/kernel", history=history, variant=variant, **more)


def compare(before: str | None = None, after: str | None = None, **more: Any) -> str:
    """The sides are toolkits' labels, releases or versions, unless `of` is `arch` or `revision`."""
    return url("/compare", before=before, after=after, **more)


def constants(case: str | None = None, **more: Any) -> str:
    """`case` is `name` or `name:variant`."""
    return url("/constants", case=case, **more)


def runs(run: int | None = None, **more: Any) -> str:
    return url("/runs", run=run, **more)


def build(build_id: int, **more: Any) -> str:
    """A build's command and raw log."""
    return url("/build", id=build_id, **more)
