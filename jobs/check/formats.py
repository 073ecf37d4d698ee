"""A check's report for the terminal, Markdown, JSON, JUnit and GitHub. Users' text stays text in each."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from xml.etree import ElementTree

from ...analysis.compare.upgrade_text import headline, verdict_blocks
from ...analysis.rules import LAUNCH
from ...common.blocks import Block, Heading, Item, ItemList, Paragraph, Table, to_markdown, to_terminal
from ...common.text import clip, counted, terminal_text
from .report import OF_UPGRADE, Entry, Location, Report
from .run import Accepted
from .state import BuildKey
from .verdicts import CheckOutcome

_MOST_REGRESSIONS = 100
_MOST_OTHERS = 15
_LONGEST_CELL = 400
_LISTS: dict[str, tuple[CheckOutcome, ...]] = {
    "Regressions": ("regression",),
    "Over budget, and no worse than before": ("known",),
    "Minor": ("minor",),
    "Better": ("better",),
    "Fewer registers, with no gain in occupancy": ("leaner",),
    "Kernels that came, went or moved": ("added", "gone", "renamed"),
}
_NOT_IN_XML = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def _lists(report: Report) -> Iterator[tuple[str, list[Entry], list[Paragraph]]]:
    """Each title with its first entries, and a line that counts the rest, if there are more."""
    for title, outcomes in _LISTS.items():
        entries = report.of(*outcomes)
        most = _MOST_REGRESSIONS if "regression" in outcomes else _MOST_OTHERS
        if len(entries) > most:
            yield title, entries[:most], [Paragraph(f"And {len(entries) - most:,} more, which --format json lists.")]
        elif entries:
            yield title, entries, []


def _by_subject(entries: Iterable[Entry]) -> dict[tuple[str, Location], list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.subject, entry.location].append(entry)
    return groups


def _change(entry: Entry) -> str:
    return f"{entry.item.severity}: {entry.item.text}" if entry.item.outcome == "regression" else entry.item.text


def _problems(report: Report) -> list[Paragraph]:
    return [Paragraph(f"Not checked: {text}") for text in report.judgement.problems]


def _notes(report: Report) -> list[Paragraph]:
    return [Paragraph(f"Note: {text}") for text in report.judgement.notes]


def _upgrades(report: Report) -> list[Block]:
    return [block for upgrade in report.upgrades for block in verdict_blocks(upgrade)]


def terminal(report: Report) -> str:
    """The verdict comes last, where the reader of a log looks."""
    blocks: list[Block] = []
    for title, entries, rest in _lists(report):
        items = []
        for (subject, location), same in _by_subject(entries).items():
            text = f"{subject}  ({location})" if location.file else subject
            items.append(Item(text, [f"on {entry.targets}: {_change(entry)}" for entry in same]))
        blocks += [ItemList(title, items), *rest]
    blocks += [*_upgrades(report), *_problems(report), *_notes(report), Paragraph(report.headline)]
    if report.advice:
        blocks.append(Paragraph(report.advice))
    return to_terminal(blocks)


def markdown(report: Report) -> str:
    """The verdict comes first, where the reader of a comment looks."""
    blocks: list[Block] = [Heading(f"ptxwatch check: {report.verdict}", 3), Paragraph(report.headline)]
    blocks += [*_upgrades(report), *_problems(report)]
    for title, entries, rest in _lists(report):
        rows = [(entry.subject, _change(entry), entry.targets, str(entry.location)) for entry in entries]
        cells = [[clip(cell, _LONGEST_CELL) for cell in row] for row in rows]
        blocks += [Heading(title, 4), Table("", ["where", "change", "builds", "source"], cells), *rest]
    text = to_markdown([*blocks, *_notes(report)])
    # The advice holds no text of the user's, and its backticks are meant as Markdown.
    return f"{text}\n{report.advice}\n" if report.advice else text


def accepted_blocks(accepted: Accepted) -> list[Block]:
    lines = []
    for entry in accepted.worse:
        standing = "The check will still fail" if entry.item.kind == LAUNCH else "Accepted"
        lines.append(f"{standing} for {entry.subject} on {entry.targets}: {entry.item.text}")
    lines += [f"Note: {note}" for note in accepted.notes]
    if accepted.changed:
        scope = f"{counted(accepted.kernels, 'kernel')} in {counted(accepted.builds, 'build')}"
        lines.append(f"Wrote {scope} to {accepted.path}. Commit it.")
    else:
        lines.append(f"{accepted.path} is up to date.")
    return [Paragraph(line) for line in lines]


def as_json(report: Report) -> str:
    return json.dumps(report.records(), indent=2) + "\n"


def junit(report: Report) -> str:
    """A suite for each case, and in it a test for each kernel and build."""
    tests: dict[tuple[BuildKey, str | None, str | None], list[Entry]] = {key: [] for key in report.judgement.checked}
    for entry in report.of("regression"):
        for key in entry.builds:
            tests.setdefault((key, entry.item.module, entry.item.kernel), []).append(entry)
    root = _element(None, "testsuites", name="ptxwatch check")
    suites: dict[str, ElementTree.Element] = {}
    for (key, module, kernel), failures in tests.items():
        if key.case not in suites:
            suites[key.case] = _element(root, "testsuite", name=key.case)
        name = f"{kernel or ('constant memory' if module else 'build')} [{key.target}]"
        where = failures[0].location._asdict() if failures else {}
        group = " ".join(filter(None, (key.case, module)))
        test = _element(suites[key.case], "testcase", classname=group, name=name, **where)
        if failures:
            failure = _element(test, "failure", message=_change(failures[0]), type=failures[0].item.kind)
            failure.text = _xml_text("\n".join(map(_change, failures)))
    if problems := report.judgement.problems:
        suite = _element(root, "testsuite", name="not checked")
        for number, text in enumerate(problems, 1):
            _element(_element(suite, "testcase", classname="ptxwatch", name=f"problem {number}"), "error", message=text)
    if report.upgrades:
        suite = _element(root, "testsuite", name="upgrades")
        for upgrade in report.upgrades:
            test = _element(suite, "testcase", classname="ptxwatch", name=upgrade.move.title)
            if tag := {"failed": "failure", "incomplete": "error"}.get(OF_UPGRADE[upgrade.outcome]):
                _element(test, tag, message=headline(upgrade))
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
    lines = []
    for (subject, location), entries in _by_subject(report.of("regression")).items():
        message = "\n".join(f"{_change(entry)} (on {entry.targets})" for entry in entries)
        lines.append(_annotation(f"ptxwatch: {subject}", location, message))
    lines += [_annotation("ptxwatch: not checked", Location(), text) for text in report.judgement.problems]
    unclear = (upgrade for upgrade in report.upgrades if upgrade.outcome != "clear")
    lines += [_annotation(f"ptxwatch: {upgrade.outcome}", Location(), headline(upgrade)) for upgrade in unclear]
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
