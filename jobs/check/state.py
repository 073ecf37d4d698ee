"""What `ptxwatch check` compares: each build's kernels, in a form that needs no database."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection

from ...analysis.rules import Context
from ...common.arch import arch_order
from ...common.compilers import toolkit_title
from ...common.versions import version_order
from ...config.settings import CaseSettings
from ...db.builds import StoredBuild
from ...db.kernels import StoredKernel
from ...db.measurements import load_figures, load_module_figures
from ...db.metrics import KernelFigures


class BuildKey(NamedTuple):
    case: str
    """As `--case` takes it."""
    toolkit: str
    """The exact version and the compiler, as a spec: `12.9.86:nvcc`."""
    arch: str

    @property
    def target(self) -> str:
        version, _, compiler = self.toolkit.partition(":")
        return f"{toolkit_title(version, compiler, brief=True)} {self.arch}"

    @property
    def order(self) -> tuple[Any, ...]:
        version, _, _ = self.toolkit.partition(":")
        return self.case, version_order(version), self.toolkit, arch_order(self.arch)


class Launch(NamedTuple):
    """As it was declared when the figures were taken."""

    block_size: int | None = None
    dynamic_smem: int = 0

    def applied_to(self, context: Context) -> Context:
        return context._replace(block_size=self.block_size, dynamic_smem=self.dynamic_smem)


class CheckedKernel(NamedTuple):
    module: str
    name: str
    """With its parameters. No other kernel of the module has it."""
    figures: KernelFigures
    launch: Launch
    brief: str | None = None
    """A baseline file holds neither this nor the family."""
    family: str | None = None


@dataclass
class CheckedBuild:
    status: str = "ok"
    reason: str | None = None
    provisional: bool = False
    kernels: list[CheckedKernel] = field(default_factory=list)
    constants: dict[str, int] = field(default_factory=dict)
    """Bytes of constant memory, by module."""
    host_compiler: str | None = None


State = dict[BuildKey, CheckedBuild]


def load_state(
    connection: Connection,
    case: str,
    settings: CaseSettings,
    builds: Sequence[StoredBuild],
    kernels: Mapping[int, StoredKernel],
) -> State:
    """Of some builds of one revision."""
    modules = load_module_figures(connection, (build.id for build in builds))
    state: State = {}
    for build in builds:
        checked = CheckedBuild(build.status, build.reason, build.provisional, host_compiler=build.host_compiler)
        checked.constants = {name: module.constant_bytes or 0 for name, module in modules[build.id].items()}
        if build.status == "ok":
            checked.kernels = _load_kernels(connection, build, settings, kernels)
        state[BuildKey(case, f"{build.toolkit.version}:{build.toolkit.compiler}", build.arch)] = checked
    return {key: state[key] for key in sorted(state, key=lambda key: key.order)}


def _load_kernels(
    connection: Connection, build: StoredBuild, settings: CaseSettings, kernels: Mapping[int, StoredKernel]
) -> list[CheckedKernel]:
    measured = [(kernels[kernel_id], figures) for kernel_id, _, figures in load_figures(connection, build.id)]
    uses = Counter((kernel.module, kernel.short) for kernel, _ in measured)
    found = []
    for kernel, figures in measured:
        name = kernel.short if uses[kernel.module, kernel.short] == 1 else f"{kernel.short} [{kernel.key[:8]}]"
        shape = settings.shape_of(kernel.brief)
        launch = Launch(shape.block_size, shape.dynamic_smem or 0)
        found.append(CheckedKernel(kernel.module, name, figures, launch, kernel.brief, kernel.family))
    return sorted(found, key=lambda kernel: (kernel.module, kernel.name))
