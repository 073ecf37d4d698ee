"""`ptxwatch nightly`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..common.errors import InputError, WorkError
from ..common.locations import database_path
from .options import Archs, BaseImage, Cases, Config, Db, Jobs, RunnerOption, SchedulerOption, ShardOption, ToolkitSpecs
from .output import notice, print_json
from .run import summary


def nightly(
    cases: Cases = None,
    toolkits: ToolkitSpecs = None,
    archs: Archs = None,
    jobs: Jobs = None,
    runner: RunnerOption = None,
    base_image: BaseImage = None,
    scheduler: SchedulerOption = None,
    shard: ShardOption = None,
    report_only: Annotated[
        bool, typer.Option("--report-only", help="Build nothing: for after `ptxwatch merge`.")
    ] = False,
    output_format: Annotated[
        Literal["markdown", "json"], typer.Option("--format", help="How to print the report.")
    ] = "markdown",
    json_file: Annotated[
        Path | None, typer.Option("--json", metavar="FILE", help="Write the report as JSON here, too.")
    ] = None,
    webhook_url: Annotated[
        str | None,
        typer.Option("--webhook", metavar="URL", envvar="PTXWATCH_WEBHOOK", help="Default: $PTXWATCH_WEBHOOK."),
    ] = None,
    config: Config = None,
    db: Db = None,
) -> None:
    """Look for new toolkits, build what is missing, and report what has not been reported yet.

    A quiet night prints no Markdown and sends nothing. A shard reports nothing: merge the shards, then use
    --report-only.

    \b
    Examples:
      ptxwatch nightly >> "$GITHUB_STEP_SUMMARY"
      ptxwatch nightly --shard 2/4 --db shard-2.db
    """
    from ..db.changes import News
    from ..db.database import Database
    from ..jobs.nightly.night import build_night, close_night, report_news
    from ..jobs.nightly.text import headline, report_markdown
    from ..jobs.nightly.webhook import Webhook
    from ..jobs.run import RunRequest
    from .progress import TerminalProgress

    def write(news: list[News]) -> None:
        records = [change.as_json() for change in news]
        if json_file:
            json_file.write_text(json.dumps(records, indent=2) + "\n")
        if output_format == "json":
            print_json(records)
        elif news:
            print(report_markdown(news), end="")
        sys.stdout.flush()

    if report_only and shard:
        raise InputError("a shard reports nothing, so --shard and --report-only do not go together.")
    if json_file and (json_file.is_dir() or not json_file.parent.is_dir()):
        raise InputError(f"cannot write {json_file}: name a file in a folder that exists.")
    webhook = Webhook(webhook_url.strip()) if webhook_url and webhook_url.strip() and not shard else None
    problems: list[str] = []
    if not report_only:
        chosen = (), cases or (), toolkits or (), archs or ()
        request = RunRequest(
            *chosen,
            jobs=jobs,
            config=config,
            db=db,
            runner=runner,
            base_image=base_image,
            shard=shard,
            scheduler=scheduler,
        )
        with TerminalProgress() as progress:
            report = build_night(request, webhook, progress)
        notice(summary(report))
        problems = report.problems
    if not shard:
        with Database(database_path(db)) as database:
            if report_only:
                close_night(database)
            news = report_news(database, write, webhook)
        notice(f"{headline(news)}.")
        if report_only:
            problems = [change.summary for change in news if change.change == "problem"]
    if problems:
        raise WorkError("\n  ".join(["not all the work could be done:", *problems]))
