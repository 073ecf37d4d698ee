"""What one compile shows of a regression, as the steps of an investigation store it."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, PlainSerializer, PlainValidator

from ...analysis.rules import Figures
from ...analysis.rules.advisories import new_advisories
from ...db.metrics import BuildOutcome, KernelFigures, ModuleFigures, pick


def _from_json(value: Figures | Mapping[str, Any] | None) -> Figures | None:
    if not isinstance(value, Mapping):
        return value
    if "has_kernels" in value:
        return pick(BuildOutcome, value)
    return pick(ModuleFigures if "constant_bytes" in value else KernelFigures, value)


def _to_json(figures: Figures | None) -> dict[str, Any] | None:
    return None if figures is None else figures._asdict()


class Observation(BaseModel, frozen=True):
    status: str
    reason: str | None = None
    figures: Annotated[Figures | None, PlainValidator(_from_json), PlainSerializer(_to_json)] = None
    """Of the kernel, the module or the build that the finding is about. None if they could not be had."""
    symbol: str | None = None

    @property
    def kernel(self) -> KernelFigures:
        """The kernel's figures. All are unknown if no kernel was measured."""
        return self.figures if isinstance(self.figures, KernelFigures) else KernelFigures()

    def advisories_beyond(self, other: "Observation") -> set[str]:
        return set(new_advisories(other.kernel, self.kernel))
