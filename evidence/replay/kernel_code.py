"""What a kernel's PTX, with all that it calls, tells about replaying it."""

from collections import defaultdict
from collections.abc import Iterable

from ...collector.readers.graph import callees
from ...collector.readers.ptx import Ptx

_TEXTURE_KINDS = ("1d", "2d", "3d", "a1d", "a2d", "cube", "acube", "base", "level", "grad")
_TEXTURE_INSTRUCTIONS = (
    *(f"tex.{kind}" for kind in _TEXTURE_KINDS),
    "tld4.",
    "suld.b.",
    "sust.b.",
    "sust.p.",
    "sured.",
)
_HEAP_FUNCTIONS = {"malloc", "free"}
_LAUNCH_FUNCTIONS = {"cudaLaunchDeviceV2", "__cudaCDP2LaunchDeviceV2"}
_FORMATS = ("f64", "f32", "f16", "bf16")


class KernelCode:
    def __init__(self, modules: Iterable[str]) -> None:
        """`modules` is the PTX of one build, whose files may call each other."""
        self._calls: dict[str, set[str]] = defaultdict(set)
        self._textured: set[str] = set()
        self._using: dict[str, set[str]] = {name: set() for name in _FORMATS}
        for ptx in map(Ptx, modules):
            self._textured.update(*map(ptx.holding, _TEXTURE_INSTRUCTIONS))
            for name in _FORMATS:
                self._using[name] |= ptx.holding(f".{name}")
            for name, called in ptx.calls.items():
                self._calls[name] |= called

    def obstacle(self, kernel: str) -> str | None:
        """State that is not saved. With it, equal outputs would not prove that a replay did the same work."""
        reached = self._reached(kernel)
        if reached & self._textured:
            return "it uses a texture or a surface, which is not saved"
        if reached & _HEAP_FUNCTIONS:
            return "it uses the device's heap, which is not saved"
        if reached & _LAUNCH_FUNCTIONS:
            return "it launches other kernels"
        return None

    def formats(self, kernel: str) -> set[str]:
        """The floating-point formats that it computes in. Rounding in any other would hide an integer that is off."""
        if kernel not in self._calls:  # Link-time optimisation leaves no PTX.
            return {"f64", "f32"}
        reached = self._reached(kernel)
        return {name for name, users in self._using.items() if reached & users}

    def _reached(self, kernel: str) -> set[str]:
        return {kernel, *callees(self._calls, kernel)}
