"""The one way to tell that kernels of different builds are the same kernel."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_DIGEST = re.compile(r" \[[0-9a-f]{8}\]$")
# cub::DeviceRadixSortOnesweepKernel<int, double, offset32>
_OFFSET_WIDTH = re.compile(r"\boffset(?:32|64)>$")
# cub::for_each::static_kernel<unary_transform_f<float, float, app::Scale<2>>, offset64>
_TRANSFORM = re.compile(r"[\w:]+<(?:unary|binary)_transform_f<(.*)>, (offset\d+)>")
# cub::DeviceSelectSweepKernel<float, long, int, app::Positive, offset32>
_COUNTS_OF_A_SELECTION = re.compile(r"(?:(?<=<)|(?<=, ))(?:int|long), ")


class NamedKernel(NamedTuple):
    module: str
    name: str
    """With its parameters. No other kernel of the module has it."""
    family: str | None = None


def without_parameters(name: str) -> str:
    name = _DIGEST.sub("", name)
    if not name.endswith(")"):
        return name
    depth = 0
    for index in reversed(range(len(name))):
        depth += {")": 1, "(": -1}.get(name[index], 0)
        if not depth:
            return name[:index]
    return name


_Likeness = Callable[[NamedKernel], Hashable | None]

_BETWEEN_TOOLKITS: tuple[_Likeness, ...] = (lambda kernel: kernel.family and (kernel.module, kernel.family),)
_AFTER_AN_EDIT: tuple[_Likeness, ...] = (
    *_BETWEEN_TOOLKITS,
    lambda kernel: (kernel.module, without_parameters(kernel.name)),
    lambda kernel: kernel.name,
    lambda kernel: without_parameters(kernel.name),
)


@dataclass
class _Group:
    kernel: NamedKernel
    places: list[tuple[int, int]]
    """The index of each build that has it, and its index there."""


def same_kernels(builds: Sequence[Sequence[NamedKernel]], *, edited: bool = False) -> list[list[tuple[int, int]]]:
    """For each kernel, the index of every build that has it, with its index in that build.

    A kernel stays itself through a library's renaming, unless some build holds two that it could be. If the source was
    `edited`, it also stays itself with a new parameter or in another file.
    """
    groups = _by_name(builds)
    for likeness in _AFTER_AN_EDIT if edited else _BETWEEN_TOOLKITS:
        settled, alike = [], defaultdict[Hashable, list[_Group]](list)
        for group in groups:
            shared = likeness(group.kernel)
            if not shared or (edited and len(group.places) == len(builds)):
                settled.append(group)
            else:
                alike[shared].append(group)
        groups = settled + [group for candidates in alike.values() for group in _joined(candidates)]
    return [sorted(group.places) for group in groups]


def pair_kernels(
    before: Sequence[NamedKernel], after: Sequence[NamedKernel], *, edited: bool = False
) -> dict[int, int]:
    """The index in `before` of each kernel of `after` that was there already.

    Between just two builds, a library's kernel that is left over also stays itself with offsets of another width, or
    where another kernel now does its job.
    """
    paired = _pairs(before, after, edited)
    for loosened in (_of_any_width, _by_its_job):
        old_left = sorted(set(range(len(before))) - set(paired.values()))
        new_left = [index for index in range(len(after)) if index not in paired]
        old, new = (
            [_with_family(before[i], loosened) for i in old_left],
            [_with_family(after[i], loosened) for i in new_left],
        )
        paired |= {new_left[b]: old_left[a] for b, a in _pairs(old, new, edited=False).items()}
    return paired


def is_rewritten(before: str | None, after: str | None) -> bool:
    """Of the families of two kernels that were paired."""
    return before is not None and after is not None and before.partition("<")[0] != after.partition("<")[0]


def _pairs(before: Sequence[NamedKernel], after: Sequence[NamedKernel], edited: bool) -> dict[int, int]:
    pairs = [places for places in same_kernels([before, after], edited=edited) if len(places) == 2]
    return {new: old for (_, old), (_, new) in pairs}


def _with_family(kernel: NamedKernel, loosened: Callable[[str], str]) -> NamedKernel:
    return kernel._replace(family=kernel.family and loosened(kernel.family))


def _of_any_width(family: str) -> str:
    return _OFFSET_WIDTH.sub("offset>", family)


def _by_its_job(family: str) -> str:
    """A transform was a for-each before 12.9, and a selection has since gained types for its counts."""
    if transform := _TRANSFORM.fullmatch(family):
        return f"cub::transform_kernel<{', '.join(dict.fromkeys(_arguments(transform[1])))}, {transform[2]}>"
    if family.startswith(("cub::DeviceSelectSweepKernel<", "cub::DeviceCompactInitKernel<")):
        return _COUNTS_OF_A_SELECTION.sub("", family)
    return family


def _arguments(text: str) -> list[str]:
    arguments: list[str] = []
    depth = 0
    for piece in text.split(", "):
        if depth:
            arguments[-1] += f", {piece}"
        else:
            arguments.append(piece)
        depth += sum(map(piece.count, "<(")) - sum(map(piece.count, ">)"))
    return arguments


def _by_name(builds: Sequence[Sequence[NamedKernel]]) -> list[_Group]:
    named: dict[tuple[str, str], list[_Group]] = defaultdict(list)
    for build, kernels in enumerate(builds):
        for index, kernel in enumerate(kernels):
            named[kernel.module, kernel.name].append(_Group(kernel, [(build, index)]))
    return [group for candidates in named.values() for group in _joined(candidates)]


def _joined(candidates: list[_Group]) -> Iterable[_Group]:
    """One group, unless a build holds two of them."""
    places = [place for group in candidates for place in group.places]
    if len({build for build, _ in places}) < len(places):
        return candidates
    return [_Group(candidates[-1].kernel, places)]
