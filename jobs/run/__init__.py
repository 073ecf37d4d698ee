"""The run: builds a matrix of cases, toolkits and archs, stores it, and judges it."""

from .matrix import run_matrix
from .report import RunReport
from .request import PreparedRun, RunRequest, prepare

__all__ = ["PreparedRun", "RunReport", "RunRequest", "prepare", "run_matrix"]
