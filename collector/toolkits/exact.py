"""Gets the very toolkit that a record describes, or refuses: one that is only like it could give other figures."""

from ...common.compilers import toolkit_title
from ...common.errors import InputError, WorkError
from ...db.records import ToolkitRecord
from ...db.toolkits import toolkit_key
from ..compilers import Toolkit
from .contents import DownloadProgress
from .install import obtain
from .specs import resolve


def published(record: ToolkitRecord, progress: DownloadProgress | None = None) -> Toolkit:
    """The one of the record's version and compiler, downloaded if need be. Its host compiler may differ."""
    try:
        (wanted,) = resolve([f"{record.version}:{record.compiler}"])
        return obtain(wanted, progress)
    except (InputError, WorkError) as error:
        raise WorkError(f"{toolkit_title(record.version, record.compiler)} could not be had: {error}") from error


def require_same(toolkit: Toolkit, record: ToolkitRecord, whose: str) -> Toolkit:
    """`whose` begins the error, as in `the build was made by`."""
    if toolkit_key(toolkit.record) != toolkit_key(record):
        raise WorkError(f"{whose} {described(record)}, and this machine has {described(toolkit.record)}")
    return toolkit


def described(record: ToolkitRecord) -> str:
    host = f" with {record.host_compiler}" if record.host_compiler else ""
    files = f", files {record.parts['contents'][:8]}" if "contents" in record.parts else ""
    return f"{toolkit_title(record.version, record.compiler)}{host} ({record.source}{files})"
