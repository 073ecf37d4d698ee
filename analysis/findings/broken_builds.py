"""Findings about builds that fail, told once for each cause. Each case keeps a finding of its own, for triage."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection

from ...common.blocks import Item, ItemList
from ...common.text import listed
from ...db.builds import load_builds
from ...db.finding_record import Finding
from ...db.schema import builds
from ...db.toolkits import load_toolkits
from .causes import FailedBuild, failed_build, group_by_cause
from .list_text import findings_list, where_it_stands

_MOST_NAMES = 12


def findings_by_cause(connection: Connection, findings: Sequence[Finding]) -> ItemList:
    """As `findings_list`, with one item for the failures that are alike in their first cause and in how they stand."""
    failures = _failures(connection, findings)
    groups: dict[object, list[Finding]] = defaultdict(list)
    for finding in findings:
        if failure := failures.get(finding.id):
            cause, *_ = group_by_cause([failure])
            groups[cause.text, finding.first_bad, finding.state, where_it_stands(finding)].append(finding)
        else:
            groups[finding.id].append(finding)
    items = []
    for group in groups.values():
        failed = [failures[finding.id] for finding in group if finding.id in failures]
        items.append(_item(group, failed) if failed else findings_list(group).items[0])
    return ItemList("", items)


def _failures(connection: Connection, findings: Sequence[Finding]) -> dict[str, FailedBuild]:
    """By finding, its last build that failed."""
    ids = {each.lead.last_bad.build: each.id for each in findings if each.kind == "build" and each.is_serious}
    stored = load_builds(connection, load_toolkits(connection), builds.c.id.in_(ids), builds.c.status == "failed")
    return {ids[build.id]: failed_build(connection, build) for build in stored}


def _item(group: Sequence[Finding], failed: Sequence[FailedBuild]) -> Item:
    first, *others = group
    details = [f"no longer builds in {first.title_of(first.first_bad)}"]
    for cause in group_by_cause(failed)[:_MOST_NAMES]:
        details += [f"{cause.headline}, in {listed(cause.places or cause.cases, 3)}", *cause.advice(_MOST_NAMES)]
    details.append(where_it_stands(first))
    if others:
        details.append(f"the same cause: {listed((other.id for other in others), len(others))}")
    subjects = listed((finding.subject_label for finding in group), 3)
    return Item(f"{first.severity}  {subjects}  [{first.state}]", details, label=first.id)
