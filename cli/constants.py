"""`ptxwatch constants`."""

from typing import Annotated

import typer

from .options import Archs, Db, ReportFormat, Toolkits
from .output import notice, print_blocks, print_json_rows, reading


def constants(
    case: Annotated[
        str | None, typer.Argument(help="A case, or CASE:VARIANT. Without one, a line for each that has constants.")
    ] = None,
    toolkits: Toolkits = None,
    archs: Archs = None,
    output_format: ReportFormat = "table",
    db: Db = None,
) -> None:
    """Show what fills the 64 KiB of constant memory, by module and symbol, and how much is left.

    \b
    Example:
      ptxwatch constants spiking_network --arch sm_80
    """
    from ..analysis.kernels import listings
    from ..analysis.kernels.constants.compiler_made import compiler_made_blocks
    from ..analysis.kernels.constants.stored import constant_budgets
    from ..analysis.kernels.constants.text import case_sections, no_budget_sentence, overview
    from ..analysis.kernels.failures import present_failures

    with reading(db) as connection:
        selection = listings.select(connection, [] if case is None else [case], toolkits or (), archs or ())
        found = constant_budgets(connection, selection)
        failed = 0 if found else present_failures(connection).builds
    made = compiler_made_blocks([kernel for each in found for kernel in each.compiler_made], each_build=bool(case))
    if output_format == "json":
        print_json_rows(record for each in found for record in each.records())
    elif not found:
        notice(no_budget_sentence(failed) if case is None else f"No stored build of {case} matches.")
    elif case is None:
        print_blocks([*overview({each.label: each.budgets for each in found}), *made], output_format)
    else:
        sections = [section for each in found for section in case_sections(each.label, each.budgets)]
        print_blocks([*sections, *made], output_format)
