"""Keeps a check on the toolkits that its baseline was made with, so that no release by NVIDIA fails a pull request."""

from collections.abc import Sequence
from typing import NamedTuple

from ...collector.toolkits import Wanted, resolve
from ...common.compilers import compiler_order
from ...common.errors import InputError
from ...common.versions import release_of, version_order, without_prefix
from .baseline import Baseline


class Pinned(NamedTuple):
    specs: list[str]
    pins: dict[str, list[str]]
    notes: list[str]


def pinned(specs: Sequence[str], baseline: Baseline) -> Pinned:
    result = Pinned([], {}, [])
    for spec in map(str.strip, specs):
        today = resolve([spec])
        if any(each.path or each.image for each in today):
            result.specs.append(spec)
            continue
        names = baseline.pins.get(spec) or _same_release(spec, baseline)
        if names:
            _require_on_offer(names)
        known = [each for each in today if not (each.problem or each.version_is_unknown)]
        if newer := [exact_name(each) for each in known if names and exact_name(each) not in names]:
            result.notes.append(
                f"{spec} now gives {', '.join(newer)}, and the baseline keeps it at {', '.join(names)}. "
                "`ptxwatch check --accept --upgrade` moves on."
            )
        result.pins[spec] = names or [exact_name(each) for each in today]
        result.specs.extend(result.pins[spec])
    return result


def exact_name(wanted: Wanted) -> str:
    return f"{wanted.version}:{wanted.compiler}"


def _same_release(spec: str, baseline: Baseline) -> list[str]:
    """For a release that the baseline knows under another spec, as `12.9` is within `12.4..`."""
    release, _, compiler = without_prefix(spec).partition(":")
    known = [key.toolkit.split(":") for key in baseline.state]
    same = [(version, kind) for version, kind in known if release_of(version) == release and compiler in ("", kind)]
    best = max(same, key=lambda each: (compiler_order(each[1]), version_order(each[0])), default=None)
    return [":".join(best)] if best else []


def _require_on_offer(names: Sequence[str]) -> None:
    try:
        resolve(names)
    except InputError:
        raise InputError(
            f"the baseline was made with {', '.join(names)}, which is not on offer. "
            "`ptxwatch check --accept --upgrade` makes one with today's toolkits."
        ) from None
