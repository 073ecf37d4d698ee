"""`import_files` stores the figures of logs and binaries. docs/import.md describes it."""

from ..jobs.imports import ImportReport, ImportRequest, import_files

__all__ = ["ImportReport", "ImportRequest", "import_files"]
