"""A check's report for the terminal, Markdown, JSON, JUnit and GitHub. Users' text stays text in each."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from xml.etree import ElementTree

from ...common.text import markdown_table, markdown_text, terminal_text
from .report import Entry, Location, Report
from .state import Place
from .verdicts import Outcome

_MOST_REGRESSIONS = 100
_MOST_OTHERS = 15
_LONGEST_CELL = 400
_LISTS: dict[str, tuple[Outcome, ...]] = {
    "Regressions": ("regression",),
    "Over budget, and no worse than before": ("known",),
    "Minor": ("minor",),
    "Better": ("better",),
    "Kernels that came, went or moved": ("added", "gone", "renamed"),
}
_NOT_IN_XML = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def _lists(report: Report) -> Iterator[tuple[str, list[Entry], str | None]]:
    """Each title with its first entries, and a line for the rest."""
    for title, outcomes in _LISTS.items():
        if entries := report.of(*outcomes):
            most = _MOST_REGRESSIONS if "regression" in outcomes else _MOST_OTHERS
            more = f"and {len(entries) - most:,} more, which --format json lists" if len(entries) > most else None
            yield title, entries[:most], more


def _weighed(entry: Entry) -> str:
    return f"{entry.item.severity}: {entry.item.text}" if entry.item.outcome == "regression" else entry.item.text


def terminal(report: Report) -> str:
    lines = []
    for title, entries, more in _lists(report):
        lines.append(title)
        by_subject: dict[tuple[str, Location], list[str]] = defaultdict(list)
        for entry in entries:
            by_subject[entry.subject, entry.location].append(f"  on {entry.targets}: {_weighed(entry)}")
        for (subject, location), changes in by_subject.items():
            lines += [f"- {subject}" + (f"  ({location})" if location.file else ""), *changes]
        lines += [f"- {more}", ""] if more else [""]
    lines += [f"Not checked: {text}" for text in report.judgement.problems]
    lines += [f"Note: {text}" for text in report.judgement.notes]
    lines += [report.headline, *filter(None, [report.advice])]
    return "".join(terminal_text(" ".join(line.splitlines())) + "\n" for line in lines)


def markdown(report: Report) -> str:
    parts = [f"### ptxwatch check\n\n**{markdown_text(report.headline)}**\n"]
    parts += [f"Not checked: {markdown_text(text)}\n" for text in report.judgement.problems]
    for title, entries, more in _lists(report):
        rows = ([e.subject, _weighed(e), e.targets, str(e.location)] for e in entries)
        table = markdown_table(["where", "change", "builds", "source"], ([c[:_LONGEST_CELL] for c in r] for r in rows))
        parts += [f"#### {title}\n", table, *([f"{more}\n"] if more else [])]
    parts += [f"Note: {markdown_text(text)}\n" for text in report.judgement.notes]
    return "\n".join([*parts, *([f"{report.advice}\n"] if report.advice else [])])


def as_json(report: Report) -> str:
    return json.dumps(report.records(), indent=2) + "\n"


def junit(report: Report) -> str:
    """A suite for each case, and in it a test for each kernel and build."""
    tests: dict[tuple[Place, str | None, str | None], list[Entry]] = {key: [] for key in report.judgement.checked}
    for entry in report.of("regression"):
        for place in entry.places:
            tests.setdefault((place, entry.item.module, entry.item.kernel), []).append(entry)
    root = _element(None, "testsuites", name="ptxwatch check")
    suites: dict[str, ElementTree.Element] = {}
    for (place, module, kernel), failures in tests.items():
        if place.case not in suites:
            suites[place.case] = _element(root, "testsuite", name=place.case)
        name = f"{kernel or ('constant memory' if module else 'build')} [{place.target}]"
        where = failures[0].location._asdict() if failures else {}
        group = " ".join(filter(None, (place.case, module)))
        test = _element(suites[place.case], "testcase", classname=group, name=name, **where)
        if failures:
            failure = _element(test, "failure", message=_weighed(failures[0]), type=failures[0].item.kind)
            failure.text = _xml_text("\n".join(map(_weighed, failures)))
    if problems := report.judgement.problems:
        suite = _element(root, "testsuite", name="not checked")
        for number, text in enumerate(problems, 1):
            _element(_element(suite, "testcase", classname="ptxwatch", name=f"problem {number}"), "error", message=text)
    for holder in (root, *root):
        for count, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            holder.set(count, str(len(holder.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _element(parent: ElementTree.Element | None, tag: str, **values: object) -> ElementTree.Element:
    attributes = {name: _xml_text(str(value)) for name, value in values.items() if value is not None}
    return ElementTree.Element(tag, attributes) if parent is None else ElementTree.SubElement(parent, tag, attributes)


def _xml_text(text: str) -> str:
    return _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", text)


def github(report: Report) -> str:
    """One annotation for each kernel, since GitHub shows few; then the report, for the job's log."""
    messages: dict[tuple[str, Location], list[str]] = defaultdict(list)
    for entry in report.of("regression"):
        messages[entry.subject, entry.location].append(f"{_weighed(entry)} (on {entry.targets})")
    lines = [_annotation(f"ptxwatch: {title}", at, "\n".join(texts)) for (title, at), texts in messages.items()]
    lines += [_annotation("ptxwatch: not checked", Location(), text) for text in report.judgement.problems]
    # The runner obeys the older form of command, ##[name], anywhere in a line.
    return ("".join(lines) + terminal(report)).replace("##[", "## [")


def _annotation(title: str, location: Location, message: str) -> str:
    def data(text: str) -> str:
        return terminal_text(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))

    properties = {**location._asdict(), "title": title}
    given = {
        name: data(str(value)).replace(":", "%3A").replace(",", "%2C") for name, value in properties.items() if value
    }
    return f"::error {','.join(f'{name}={value}' for name, value in given.items())}::{data(message)}\n"


FORMATS: dict[str, Callable[[Report], str]] = {
    "table": terminal,
    "markdown": markdown,
    "json": as_json,
    "junit": junit,
    "github": github,
}
