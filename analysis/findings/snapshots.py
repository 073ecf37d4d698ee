"""A mark is how a finding stood at one moment. Triage and the record of changes judge today's finding against it."""

from collections.abc import Callable, Mapping
from typing import Any

from ...common.versions import version_order
from ..rules.judge import BUILD_RULE, CONSTANTS_RULE, KERNEL_RULES, MAJOR, Context, Rule, Severity
from .wording import FindingRow

Mark = Mapping[str, Any]
Contexts = Callable[[str], Context]
"""By arch."""


def mark_of(finding: FindingRow) -> Mark:
    """It holds no row ids, so it means the same in any database."""
    versions = [(arch.get("latest") or arch["after"])["version"] for arch in _regressed(finding)]
    kept = ("compiler", *_rule_of(finding).columns)
    figures = {
        arch["arch"]: {side: arch[side] and {name: arch[side][name] for name in kept} for side in ("before", "latest")}
        for arch in finding["per_arch"]
        if arch.get("latest")
    }
    return {"bad_in": max(versions, key=version_order), "severity": finding["severity"], "figures": figures}


def same_episode(mark: Mark, finding: FindingRow) -> bool:
    """Whether it has been bad ever since a toolkit that was bad at the mark."""
    began = min(version_order(arch["after"]["version"]) for arch in _regressed(finding))
    return began <= version_order(mark["bad_in"])


def worse_than(mark: Mark, finding: FindingRow, contexts: Contexts) -> str | None:
    """How it got worse, if by enough to be a major finding in itself."""
    rule = _rule_of(finding)
    for arch in _regressed(finding):
        if arch["status"] == "open" and arch.get("latest") and (how := _arch_worse(mark, arch, rule, contexts)):
            return f"on {arch['arch']}, {how}"
    if Severity[finding["severity"].upper()] > Severity[mark["severity"].upper()]:
        return f"it was {mark['severity']} and is now {finding['severity']}"
    return None


def _arch_worse(mark: Mark, arch: Mapping[str, Any], rule: Rule, contexts: Contexts) -> str | None:
    def values(side: Mapping[str, Any]) -> tuple[Any, ...]:
        return tuple(side.get(column) for column in rule.columns)

    then, latest, context = mark["figures"].get(arch["arch"]), arch["latest"], contexts(arch["arch"])
    if then and then["latest"]["compiler"] == latest["compiler"]:
        # A good side that got worse as well shows an edit of the source, which is not the toolkit's doing.
        moved = then["before"] and then["before"]["compiler"] == arch["before"]["compiler"]
        moved = moved and rule.severity(values(then["before"]), values(arch["before"]), context) >= MAJOR
        if not moved:
            sides = values(then["latest"]), values(latest), context
            if rule.severity(*sides) < MAJOR:
                return None
            return rule.describe(*sides).sentence(f" by {latest['toolkit']}")
    # With no like figures to go by, only a step in a toolkit newer than the mark counts.
    last_step = arch["worsened_in"] or arch["after"]["version"]
    return arch["summary"] if version_order(last_step) > version_order(mark["bad_in"]) else None


def _regressed(finding: FindingRow) -> list[Mapping[str, Any]]:
    return [arch for arch in finding["per_arch"] if arch["verdict"] == "regressed"]


def _rule_of(finding: FindingRow) -> Rule:
    rules = KERNEL_RULES if finding["history"] else (BUILD_RULE, CONSTANTS_RULE)
    return next(rule for rule in rules if rule.kind == finding["kind"])
