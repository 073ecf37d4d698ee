"""ptxwatch for notebooks and scripts. docs/python.md describes it.

The names below, `export.export` and `imports.import_files` are the public surface. No function may have the name of a
module, which would take its place as soon as it was imported.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..common.errors import InputError, PtxwatchError, WorkError

if TYPE_CHECKING:
    from .frames import commit_history, compare_toolkits, findings, results, run, toolkits

__all__ = [
    "InputError",
    "PtxwatchError",
    "WorkError",
    "commit_history",
    "compare_toolkits",
    "findings",
    "results",
    "run",
    "toolkits",
]


def __getattr__(name: str) -> Any:
    # pandas takes longer to load than most commands take to run.
    if name in __all__:
        return getattr(import_module(".frames", __name__), name)
    hint = f" Its functions: {', '.join(each for each in __all__ if each.islower())}."
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}.{hint}")


def __dir__() -> list[str]:
    return __all__
