"""What the Compare page compares: two toolkits, two archs or two revisions, and the menus that choose them."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from dash import html

from ....analysis.compare.kernels import KernelOutcome
from ....analysis.compare.move import MoveOf
from ....analysis.compare.question import Question
from ....analysis.compare.revision_names import revision_names
from ....common.arch import arch_order
from ....common.errors import unknown
from ....db.cases import case_locations
from ....db.results import Selection, stored_archs
from ....db.toolkits import StoredToolkit, load_toolkits, match_toolkits
from ... import links
from ... import widgets as ui
from ...page import Params, View
from ...widgets.text import attributes

_KINDS: Mapping[MoveOf, str] = {"toolkit": "Toolkits", "arch": "Archs", "revision": "Revisions"}
_HOW_TO_GET_TWO: Mapping[MoveOf, tuple[str, str]] = {
    "toolkit": ("Build under a second one.", "ptxwatch run --toolkit 12.9 --toolkit latest"),
    "arch": ("Build for a second one.", "ptxwatch run --arch sm_90 --arch sm_120"),
    "revision": ("Edit the source and run again, or import a second version.", "ptxwatch run"),
}


class Query(Params, frozen=True):
    of: MoveOf = "toolkit"
    before: str = ""
    after: str = ""
    toolkit: str = ""
    arch: str = ""
    case: str = ""
    metric: str = "registers"
    outcome: KernelOutcome | None = None
    q: str = ""
    advice: Literal["two", "all"] = "two"


class Choice(NamedTuple):
    question: Question
    options: Mapping[str, str]
    """What either side can be: titles by label."""


def read_choice(view: View[Query], scope: Selection) -> Choice | None:
    """None if there are not two to choose from. A side that is not given is the newest, or the one before it."""
    params = view.params
    if params.of == "toolkit":
        toolkits = list(load_toolkits(view.connection).values())
        if len(toolkits) < 2:
            return None
        before, after = _two_toolkits(toolkits, params)
        return Choice(Question("toolkit", before.label, after.label), {each.label: each.title for each in toolkits})
    if params.of == "arch":
        names = sorted(stored_archs(view.connection), key=arch_order)
    else:
        names = revision_names(view.connection, scope.case_ids)
    if len(names) < 2:
        return None
    for given in (params.before, params.after):
        if given and given not in names:
            raise unknown(params.of, given[:80], names)
    last = params.after or names[-1]
    first = params.before or names[abs(names.index(last) - 1)]
    return Choice(Question(params.of, first, last), {name: name for name in names})


def _two_toolkits(toolkits: Sequence[StoredToolkit], params: Query) -> tuple[StoredToolkit, StoredToolkit]:
    """The first side is by default the nearest earlier version that has the second's compiler."""

    def named(name: str) -> StoredToolkit:
        matches = match_toolkits(toolkits, name[:200])
        return next((toolkit for toolkit in matches if toolkit.label == name), matches[-1])

    after = named(params.after) if params.after else toolkits[-1]

    def distance(other: StoredToolkit) -> tuple[bool, bool, bool, int]:
        is_unlike, is_later = other.compiler != after.compiler, other.order > after.order
        return is_unlike, other.version == after.version, is_later, abs(other.order - after.order)

    nearest = min((toolkit for toolkit in toolkits if toolkit is not after), key=distance)
    return named(params.before) if params.before else nearest, after


def kind_tabs(view: View[Query]) -> html.Nav:
    def tab(of: MoveOf, title: str) -> html.A:
        href = links.compare(of=None if of == "toolkit" else of, case=view.params.case)
        return html.A(title, href=href, **attributes(aria_current="true" if of == view.params.of else None))

    return html.Nav([tab(*each) for each in _KINDS.items()], className="tabs", **attributes(aria_label="Compare"))


def only_one(of: MoveOf) -> Any:
    advice, command = _HOW_TO_GET_TWO[of]
    return ui.empty("Nothing to compare yet", f"The results are all from one {of}. {advice}", command)


def controls(view: View[Query], choice: Choice) -> Any:
    of, before, after = choice.question
    menus = [
        ui.select(view, "before", "From", choice.options, before, keeping={"after": after}),
        ui.select(view, "after", "To", choice.options, after, keeping={"before": before}),
        ui.button("Swap", view.url(before=after, after=before)),
    ]
    if of != "toolkit":
        toolkits = {each.label: each.title for each in load_toolkits(view.connection).values()}
        menus.append(ui.select(view, "toolkit", "Under", toolkits, blank="The newest"))
    if of != "arch":
        archs = sorted(stored_archs(view.connection), key=arch_order)
        menus.append(ui.select(view, "arch", "Arch", archs, blank="All"))
    return ui.controls(*menus, ui.select(view, "case", "Case", sorted(case_locations(view.connection)), blank="All"))
