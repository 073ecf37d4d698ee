"""Makes sure that a failure is the compiler's or the source's, and not that of a damaged toolkit."""

from ...common.errors import WorkError
from ..compilers import Toolkit
from . import inventory, local


def require_sound(toolkit: Toolkit) -> None:
    """Raises WorkError unless every file is as it was when the toolkit was obtained. An image cannot change."""
    if toolkit.source == "path" and local.has_changed(toolkit):
        raise WorkError(f"the toolkit of {toolkit.program} changed during the run. Run again.")
    for top in toolkit.folders:
        for folder in inventory.checked_within(top):
            if damage := inventory.damage_since_check(folder):
                raise WorkError(f"{toolkit.title} is damaged: {damage}. Run again, which repairs it.")
