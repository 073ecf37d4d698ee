"""`export` writes a finding as a bug report. docs/export.md describes it."""

from ..evidence.bundle.export import Exported, export

__all__ = ["Exported", "export"]
