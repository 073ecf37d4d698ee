"""What one compile shows of a regression, as the steps of an investigation store it."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, Field, PlainValidator, field_serializer, model_validator

from ...analysis.rules import Figures
from ...analysis.rules.advisories import new_advisories
from ...db.metrics import BuildOutcome, KernelFigures, ModuleFigures, pick


def _from_json(value: Figures | Mapping[str, Any] | None) -> Figures | None:
    if not isinstance(value, Mapping):
        return value
    if "has_kernels" in value:
        return pick(BuildOutcome, value)
    return pick(ModuleFigures if "constant_bytes" in value else KernelFigures, value)


class Unjudged(BaseModel, frozen=True, from_attributes=True):
    """What is measured of a kernel, and read by no rule. JSON has it among the figures."""

    producer: str | None = None
    min_blocks: int | None = None
    code_hash: str | None = None


class Observation(BaseModel, frozen=True):
    status: str
    reason: str | None = None
    figures: Annotated[Figures | None, PlainValidator(_from_json)] = None
    """Of the kernel, the module or the build that the finding is about. None if they could not be had."""
    symbol: str | None = None
    unjudged: Unjudged = Field(default=Unjudged(), exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _unjudged_from_json(cls, fields: Any) -> Any:
        if isinstance(fields, Mapping) and isinstance(fields.get("figures"), Mapping):
            return {"unjudged": fields["figures"], **fields}
        return fields

    @field_serializer("figures")
    def _figures_to_json(self, figures: Figures | None) -> dict[str, Any] | None:
        if isinstance(figures, KernelFigures):
            return figures._asdict() | self.unjudged.model_dump()
        return None if figures is None else figures._asdict()

    @property
    def kernel(self) -> KernelFigures:
        """The kernel's figures. All are unknown if no kernel was measured."""
        return self.figures if isinstance(self.figures, KernelFigures) else KernelFigures()

    def advisories_beyond(self, other: "Observation") -> set[str]:
        return set(new_advisories(other.kernel, self.kernel))
