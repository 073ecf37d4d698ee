"""Which of the dashboard's addresses the static site has, and under which file names."""

from collections.abc import Mapping, Sequence
from urllib.parse import parse_qsl, urlsplit

from ...db.finding_record import Finding
from ...db.recipe import digest
from .. import links

_HEAT_METRICS = ("registers", "occupancy", "stack", "spill_stores")
_LIST_FILTERS = {"state", "toolkit", "arch", "run"}

Subject = tuple[str, str]
"""A kernel's history and a variant."""


class SiteFiles:
    def __init__(self, findings: Sequence[Finding], kernels: Sequence[Subject]) -> None:
        self._findings = {finding.id: finding for finding in findings}
        self._kernels = set(kernels)
        self._first_variants = dict(reversed(kernels))
        self.addresses = {"index.html": "/", "findings.html": "/findings", "kernels.html": "/kernels"}
        """By file. It grows as links to more of them are found."""
        for finding in findings:
            self.file_of(links.finding(finding.id), "/")
        for subject in kernels:
            self.file_of(links.kernel(*subject), "/")

    def file_of(self, address: str, linked_from: str) -> str | None:
        """None if it is not published. `linked_from` is the path of the page that has the link."""
        url = urlsplit(address)
        found = self._place(url.path, dict(parse_qsl(url.query)), linked_from)
        if found is None:
            return None
        file, own_address = found
        self.addresses.setdefault(file, own_address)
        return file

    def _place(self, path: str, query: Mapping[str, str], linked_from: str) -> tuple[str, str] | None:
        address = links.url(path, **query)
        if not query:
            return next(((file, own) for file, own in self.addresses.items() if own == path), None)
        if path == "/" and query.keys() <= {"arch", "metric"} and query.get("metric", "registers") in _HEAT_METRICS:
            return f"overview-{query.get('arch', 'first')}-{query.get('metric', 'registers')}.html", address
        # Every mix of the list's own filters would be a page, so it has only those that the overview leads to.
        if path == "/findings" and linked_from == "/" and query.keys() <= _LIST_FILTERS:
            return f"findings/list-{digest(sorted(query.items()))[:12]}.html", address
        if path == "/finding" and query.keys() <= {"id", "arch"} and (finding := self._findings.get(query["id"])):
            arch = query.get("arch", finding.arch)
            if arch == finding.arch:
                return f"findings/{finding.id}.html", links.finding(finding.id)
            return (f"findings/{finding.id}-{arch}.html", address) if finding.on(arch) else None
        if path == "/kernel" and query.keys().isdisjoint({"revision", "overlay", "against"}):
            subject = query["history"], query.get("variant") or self._first_variants.get(query["history"], "")
            if subject in self._kernels:
                return f"kernels/{digest(*subject)[:16]}.html", links.kernel(*subject)
        return None
