"""What the server does besides pages: downloads, triage, jobs, and telling whether anything is new."""

import contextlib
from pathlib import Path
from typing import Any

from flask import Flask, Response, request, send_file
from pydantic import BaseModel, ValidationError

from ..analysis.findings.triage import triage
from ..analysis.kernels.kernel_builds import builds_by_id
from ..common.errors import InputError, PtxwatchError
from ..db.database import Database
from ..db.findings import load_finding
from ..evidence.rebuild.regression import sides_of
from . import routes
from .guard import plain
from .jobs import FindingTask, Jobs, KernelTask


class _Triage(BaseModel, extra="forbid"):
    finding: str
    state: str | None = None
    bug: str | None = None
    note: str | None = None
    author: str | None = None


def stamp(database: Database, jobs: Jobs | None) -> str:
    """Changes with every write, from any process."""
    path, marks = database.path.resolve(), [jobs.stamp() if jobs else 0]
    for file in (path, Path(f"{path}-wal")):
        with contextlib.suppress(OSError):
            marks += [file.stat().st_mtime_ns, file.stat().st_size]
    return str(hash(tuple(marks)))


def add_endpoints(server: Flask, database: Database, jobs: Jobs | None) -> None:
    @server.errorhandler(PtxwatchError)
    def refuse(error: PtxwatchError) -> Response:
        return plain(str(error)[:2000], 400 if isinstance(error, InputError) else 503)

    @server.errorhandler(OverflowError)
    def refuse_number(_: OverflowError) -> Response:
        return plain("a number in the address is too large.", 400)

    @server.before_request
    def download() -> Response | None:
        if request.method != "GET" or not (filename := request.args.get("download")):
            return None
        response = Response(routes.download(database, request.full_path, filename, jobs))
        response.mimetype = "text/csv" if filename.endswith(".csv") else "text/plain"
        response.headers.set("Content-Disposition", "attachment", filename=filename)
        return response

    @server.get("/-/stamp")
    def current_stamp() -> Response:
        return plain(stamp(database, jobs), 200)

    @server.get("/-/bundle/<job_id>")
    def bundle(job_id: str) -> Response:
        job = jobs and jobs.get(job_id)
        if not job or not isinstance(job.task, FindingTask) or not job.bundle or not job.bundle.exists():
            return plain("This bundle is no longer kept. Export the finding again.", 404)
        return send_file(job.bundle, "application/zip", as_attachment=True, download_name=job.task.filename)

    @server.post("/-/<any(triage, job, 'kernel-job'):action>")
    def act(action: str) -> Any:
        """A refusal for the form to show is an ordinary answer."""
        if jobs is None:
            return plain("This dashboard is read-only.", 403)
        # Another site can send JSON only with the server's leave, which is never given.
        if not request.is_json:
            return plain("Send JSON.", 415)
        try:
            if action == "triage":
                triage(database, **_Triage.model_validate_json(request.data).model_dump(), keep_state=True)
                return {"message": "Saved."}
            if action == "kernel-job":
                task = KernelTask.model_validate_json(request.data)
                with database.read() as connection:
                    builds_by_id(connection, task.history, task.builds)
                jobs.submit(task)
                return {}
            wanted = FindingTask.model_validate_json(request.data)
            with database.read() as connection:
                finding = load_finding(connection, wanted.finding)
            arch = sides_of(finding, wanted.arch).arch
            return {"job": jobs.submit(FindingTask(task=wanted.task, finding=finding.id, arch=arch)).id}
        except ValidationError as error:
            fault = error.errors()[0]
            return plain(f"{'.'.join(map(str, fault['loc']))[:80] or 'The request'}: {fault['msg']}", 400)
        except PtxwatchError as error:
            return {"fault": str(error)[:2000]}
