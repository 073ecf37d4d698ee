"""The judge and occupancy. Nothing here reads a database or a file. docs/findings.md states the rules for users."""

from .context import Context
from .launch import LAUNCH, judge_launch
from .local_memory import local_totals
from .resources import block_size_of, demand_of, occupancy_of
from .run_time import OUTPUT, REPLAYED_KINDS, RUN_TIME
from .step import KINDS, RULES, Figures, Step, judge_modules, judge_step, rule_of
from .verdicts import CRITICAL, MAJOR, MINOR, NONE, Change, Rule, Severity, Verdict

__all__ = [
    "CRITICAL",
    "KINDS",
    "LAUNCH",
    "MAJOR",
    "MINOR",
    "NONE",
    "OUTPUT",
    "REPLAYED_KINDS",
    "RULES",
    "RUN_TIME",
    "Change",
    "Context",
    "Figures",
    "Rule",
    "Severity",
    "Step",
    "Verdict",
    "block_size_of",
    "demand_of",
    "judge_launch",
    "judge_modules",
    "judge_step",
    "local_totals",
    "occupancy_of",
    "rule_of",
]
