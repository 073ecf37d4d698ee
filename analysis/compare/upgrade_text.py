"""How the verdict on a move reads. It is meant to fit one screen, so long lists are cut."""

from collections.abc import Sequence

from ...common.blocks import Block, Item, ItemList, Paragraph
from ...common.text import clip, counted, listed
from ..findings.causes import Cause
from .upgrade import Loss, Losses, UpgradeVerdict

_MOST_ITEMS = 3
_MOST_NAMES = 3
_LONGEST_LINE = 180
_DEFAULT_ARCH_BEFORE_13 = "sm_52"


def headline(verdict: UpgradeVerdict) -> str:
    """It begins with the verdict's word."""
    return f"{verdict.outcome}: {verdict.move.title}: {'; '.join(_reasons(verdict))}."


def verdict_blocks(verdict: UpgradeVerdict) -> list[Block]:
    breaks = _cut([_cause_item(cause) for cause in verdict.breaks], len(verdict.breaks), "cause")
    if verdict.dropped_archs:
        breaks.append(
            Item(f"{verdict.move.after.title} cannot build {listed(verdict.dropped_archs)}", _about_dropping(verdict))
        )
    timed = verdict.timed
    worse = [*(Losses(len(each), each) for each in (timed.other_outputs, timed.slowdowns)), verdict.losses]
    unsettled = list(verdict.open_launches)
    if timed.in_doubt:
        unsettled.append(f"A difference in time was seen and not confirmed for {listed(timed.in_doubt, _MOST_NAMES)}.")
    lists = {
        "What breaks": breaks + _loss_items(verdict.cannot_launch),
        "What gets worse": [item for losses in worse for item in _loss_items(losses)],
        "What is not settled": [Item(sentence) for sentence in unsettled],
        "What was not checked": _unchecked(verdict),
    }
    top = [Paragraph(headline(verdict)), Paragraph(coverage_sentence(verdict))]
    return [*top, *(ItemList(title, items) for title, items in lists.items() if items)]


def all_breaks(verdict: UpgradeVerdict) -> list[Block]:
    """Every cause with every file and kernel, if `verdict_blocks` had to leave some out."""
    whole = [
        Item(cause.headline, cause.details(len(cause.places) + len(cause.kernels) + 9)) for cause in verdict.breaks
    ]
    if whole == [_cause_item(cause) for cause in verdict.breaks[:_MOST_ITEMS]]:
        return []
    return [ItemList("All that breaks", whole)]


def coverage_sentence(verdict: UpgradeVerdict) -> str:
    coverage, move = verdict.coverage, verdict.move
    text = f"Compared: {counted(coverage.compared, 'kernel and arch pair')}"
    if coverage.compared:
        text += f", on {listed(coverage.archs)}"
    parts = {
        f"only in {move.before.title}": coverage.only_before - coverage.pruned,
        f"only in {move.before.title}'s CUB and Thrust": coverage.pruned,
        f"only in {move.after.title}": coverage.only_after,
        "with no figures to compare them with": coverage.otherwise_left_out,
    }
    if coverage.not_compared:
        text += f". Not compared: {', '.join(f'{count:,} {what}' for what, count in parts.items() if count)}"
    if verdict.timed.kernels:
        text += f". Timed: {counted(verdict.timed.kernels, 'kernel')}, on {listed(verdict.timed.cards)}"
    return f"{text}."


def limits(verdict: UpgradeVerdict) -> list[str]:
    """Whether host code was checked, and whether anything was timed."""
    host, timed = verdict.host, verdict.timed.kernels
    if verdict.imported:
        lines = ["Only device code is known, from what was imported. Host code was not checked."]
    elif host is None:
        advice = " `ptxwatch compare --build` checks host code too." if verdict.move.of == "toolkit" else ""
        lines = [f"Only device code was built.{advice}"]
    else:
        checked = f"Host code was checked for syntax only, in {counted(host.files, 'file')}. No program was linked."
        lines = [checked if host.files else "Only device code was built."]
        lines += [f"Host code {reason}" for reason in host.unchecked[:_MOST_ITEMS]]
        if rest := host.unchecked[_MOST_ITEMS:]:
            lines.append(f"More host code was left out, for {counted(len(rest), 'other reason')}.")
    if not timed:
        return [*lines, "Nothing was timed."]
    others = " The other kernels and archs were not timed." if timed < verdict.coverage.compared else ""
    return [*lines, f"Times are only of the launches that were replayed.{others}"]


def _reasons(verdict: UpgradeVerdict) -> list[str]:
    files = {file for cause in verdict.breaks for file in cause.files}
    cases = {case for cause in verdict.breaks if not cause.files for case in cause.cases}
    counts = [
        (len(files), "file", "no longer built"),
        (len(cases), "case", "no longer built"),
        (verdict.cannot_launch.total, "kernel", "unable to launch"),
        (len(verdict.timed.other_outputs), "kernel", "with other outputs"),
        (len(verdict.timed.slowdowns), "kernel", "slower"),
    ]
    reasons = [f"{counted(count, noun)} {what}" for count, noun, what in counts if count]
    if verdict.dropped_archs:
        reasons.append(f"{listed(verdict.dropped_archs)} dropped")
    if verdict.losses.total:
        reasons.append(f"{verdict.losses.total:,} major {'loss' if verdict.losses.total == 1 else 'losses'}")
    if reasons or verdict.gaps:
        return reasons or [verdict.gaps[0]]
    unsettled = ["see what is not settled"] if verdict.open_launches else []
    return ["nothing that was checked breaks, and there is no major loss", *unsettled]


def _about_dropping(verdict: UpgradeVerdict) -> list[str]:
    if verdict.move.of != "toolkit":
        return []
    lines = ["If those GPUs can go, name the archs that you keep with --arch."]
    if verdict.dropped_archs == [_DEFAULT_ARCH_BEFORE_13]:
        lines.insert(0, "That is nvcc's default up to 12.9. A fresh build that names no arch gets sm_75 in its place.")
    return lines


def _cause_item(cause: Cause) -> Item:
    return Item(clip(cause.headline, _LONGEST_LINE), cause.details(_MOST_NAMES))


def _loss_items(losses: Losses) -> list[Item]:
    return _cut([_loss_item(loss) for loss in losses.worst], losses.total, "kernel")


def _loss_item(loss: Loss) -> Item:
    finding = f"; finding {loss.finding}" if loss.finding else ""
    return Item(f"{loss.subject}, on {listed(loss.archs, _MOST_NAMES)}{finding}", [loss.change])


def _cut(items: Sequence[Item], total: int, noun: str) -> list[Item]:
    rest = total - _MOST_ITEMS
    return [*items[:_MOST_ITEMS], Item(f"and {counted(rest, f'more {noun}')}")] if rest > 0 else list(items)


def _unchecked(verdict: UpgradeVerdict) -> list[Item]:
    in_headline = 1 if verdict.outcome == "incomplete" else 0
    items = [Item(clip(gap, _LONGEST_LINE)) for gap in verdict.gaps[in_headline:]]
    items += _cut([Item(reason) for reason in verdict.left_out], len(verdict.left_out), "reason")
    items += [_cause_item(cause) for cause in verdict.never_built[:1]]
    return items + [Item(clip(line, _LONGEST_LINE)) for line in limits(verdict)]
