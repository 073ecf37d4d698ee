"""The `ptxwatch` command. Commands import what they need when they run, so that --help is quick."""

import atexit
import gc
import os
import signal
import sys
import traceback
from typing import Annotated

import typer

from ..common.errors import PtxwatchError, WorkError
from . import toolkits
from .check import check
from .compare import compare
from .constants import constants
from .diff import diff
from .disk import disk, prune
from .export import export
from .findings import findings
from .help import GroupedCommands
from .import_ import import_
from .init import init
from .investigate import investigate
from .merge import merge
from .nightly import nightly
from .occupancy import occupancy
from .output import notice
from .publish import publish
from .remove import remove
from .replay import replay
from .results import results
from .run import run
from .serve import serve
from .show import show
from .stacks import stacks
from .timing import time
from .triage import triage
from .workarounds import workarounds

app = typer.Typer(
    help="""Track what each CUDA toolkit does to your kernels.

    Exit status: 0 done, 1 a check found a regression, 2 bad usage or input, 3 the work could not be done.
    """,
    no_args_is_help=True,
    cls=GroupedCommands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_UPKEEP = "Look after the database and the cache"
_GROUPS = {
    "Measure": (init, run, import_, nightly, check),
    "Read the results": (findings, compare, show, results, stacks, constants, occupancy, serve, publish),
    "Follow up": (investigate, diff, workarounds, triage, export),
    "Time on a GPU": (replay, time),
    _UPKEEP: (merge, remove, disk, prune),
}
for _title, _commands in _GROUPS.items():
    for _command in _commands:
        app.command(_command.__name__.rstrip("_"), rich_help_panel=_title)(_command)
app.add_typer(toolkits.app, name="toolkits", cls=GroupedCommands, rich_help_panel=_UPKEEP)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"ptxwatch {version('ptxwatch')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")] = False,
) -> None:
    pass


def _run() -> None:
    try:
        app()
    except SystemExit as stop:
        # typer turns a broken pipe or an EOFError into status 1, which here means a regression.
        cause = stop.__context__
        if stop.code == 1 and cause and not isinstance(cause, typer.Exit):
            raise (cause.__cause__ or cause) from None
        sys.stdout.flush()
        raise


def main() -> None:
    # As an exception it unwinds the stack, which stops the compilers and removes their files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    gc.set_threshold(50_000)  # At the usual 700, searching for cycles takes a tenth of a large project's run.
    atexit.register(gc.freeze)  # Or Python would search all objects for cycles several times as it exits.
    try:
        _run()
    except BrokenPipeError:
        # The reader has left, as after `| head`. Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except PtxwatchError as error:
        notice(f"ptxwatch: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        notice(f"ptxwatch: {error}")
        sys.exit(WorkError.exit_status)
    except SystemExit:
        raise
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BaseException as error:  # A panic in a Rust extension is no Exception.
        notice(f"{traceback.format_exc()}ptxwatch: internal error, so the work was not done: {error!r}")
        sys.exit(WorkError.exit_status)
