"""How a case's kernels are launched and judged. None of it changes what is compiled."""

import re
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import Field

from .launch import Launch
from .model import Model

BlockSize = Annotated[int, Field(ge=1, le=1024)]
Bytes = Annotated[int, Field(ge=0)]
Share = Annotated[float, Field(gt=0, le=1)]


class Thresholds(Model):
    """Where a change becomes major."""

    warps_lost: Share = 0.25
    local_growth: Annotated[float, Field(ge=0)] = 0.25
    local_growth_bytes: Bytes = 16
    constant_share: Share = 0.9

    def over(self, wider: "Thresholds") -> "Thresholds":
        """These where they were set, and `wider` elsewhere."""
        return wider.model_copy(update=self.model_dump(exclude_unset=True))


class Shape(Model):
    block_size: BlockSize | None = None
    dynamic_smem: Bytes | None = None

    def over(self, wider: "Shape") -> "Shape":
        dynamic_smem = wider.dynamic_smem if self.dynamic_smem is None else self.dynamic_smem
        return Shape(block_size=self.block_size or wider.block_size, dynamic_smem=dynamic_smem)


class CaseSettings(Shape):
    kernels: dict[str, Shape] = Field(default_factory=dict)
    thresholds: Thresholds = Thresholds()
    launches: dict[str, Launch] = Field(default_factory=dict)

    def shape_of(self, kernel: str) -> Shape:
        """The first pattern that matches the kernel's name wins, and the case fills what it leaves open."""
        for pattern, shape in self.kernels.items():
            if name_matches(kernel, pattern):
                return shape.over(self)
        return self


def name_matches(kernel: str, pattern: str) -> bool:
    """Whether a glob matches `ns::gemm<float>`, `ns::gemm` or `gemm`."""
    qualified = re.split(r"[<(]| \[", kernel)[0]
    return any(fnmatchcase(name, pattern) for name in (kernel, qualified, qualified.rpartition("::")[2]))
