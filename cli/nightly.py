"""`ptxwatch nightly`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..common.errors import InputError
from .options import (
    Archs,
    BaseImage,
    Cases,
    Config,
    Db,
    Jobs,
    RunnerOption,
    SchedulerOption,
    ShardOption,
    ToolkitSpecs,
    require_writable,
)
from .output import fail_for, notice, opened, print_blocks, print_json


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
    webhook_format: Annotated[
        Literal["json", "slack", "discord", "teams"] | None,
        typer.Option("--webhook-format", help="What the webhook takes. Default: as its URL shows, else json."),
    ] = None,
    investigate: Annotated[
        bool, typer.Option("--investigate", help="Find each new finding's first bad version, cause and workaround.")
    ] = False,
    budget: Annotated[
        float, typer.Option(metavar="SECONDS", min=1, max=86_400, help="How long --investigate may take in all.")
    ] = 1800,
    config: Config = None,
    db: Db = None,
) -> None:
    """Look for new toolkits, build what is missing, and report what has not been reported yet.

    A quiet night prints no Markdown and sends nothing. A shard reports nothing: merge the shards, then use
    --report-only.

    \b
    Examples:
      ptxwatch nightly >> "$GITHUB_STEP_SUMMARY"
      ptxwatch nightly --investigate --budget 3600
      ptxwatch nightly --shard 2/4 --db shard-2.db
    """
    from ..db.changes import News
    from ..jobs.nightly.investigating import investigate_new
    from ..jobs.nightly.night import build_night, close_night, report_news
    from ..jobs.nightly.text import headline, report_blocks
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
            print_blocks(report_blocks(news), output_format)
        sys.stdout.flush()

    if report_only and shard:
        raise InputError("a shard reports nothing, so --shard and --report-only do not go together.")
    if investigate and shard:
        raise InputError("a shard has no findings. Give --investigate with --report-only, after the merge.")
    if json_file:
        require_writable(json_file)
    webhook_url = (webhook_url or "").strip()
    webhook = Webhook(webhook_url, webhook_format) if webhook_url and not shard else None
    problems: list[str] = []
    if not report_only:
        request = RunRequest(
            cases=cases or (),
            toolkits=toolkits or (),
            archs=archs or (),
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
        notice(report.summary())
        problems = report.problems
    if not shard:
        with opened(db) as database:
            with TerminalProgress() as progress:
                if report_only:
                    close_night(database, progress)
                if investigate:
                    investigate_new(database, budget, jobs=jobs, config=config, runner=runner, progress=progress)
            news = report_news(database, write, webhook)
        notice(f"{headline(news)}.")
        if report_only:
            problems = [change.summary for change in news if change.change == "problem"]
    fail_for(problems)
