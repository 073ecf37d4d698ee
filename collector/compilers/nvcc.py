"""nvcc, which drives a host compiler, a front end, ptxas and nvlink."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ...db.recipe import Recipe
from ..sources.flags import LINK_OPTIONS_FOLLOW, LTO, TILE, as_operand
from . import nvcc_unsupported
from .nvrtc_flags import own_option
from .protocol import Compiler, FailedStep
from .toolkit import Toolkit


class Nvcc(Compiler):
    program_pattern = "bin/nvcc"
    own_folders = ()
    links = True
    takes_ptx = True
    drives_tools = True
    has_host_compiler = True

    def launcher(self, toolkit: Toolkit) -> list[str]:
        if toolkit.host_compiler_path:
            return [str(toolkit.program), "-ccbin", str(toolkit.host_compiler_path)]
        return [str(toolkit.program)]

    def environment(self, toolkit: Toolkit) -> dict[str, str]:
        libraries = {"LD_LIBRARY_PATH": str(toolkit.host_libraries)} if toolkit.host_libraries else {}
        return libraries | toolkit.host_environment

    def compile_arguments(
        self, toolkit: Toolkit, source: str, arch: str, flags: Sequence[str], out: Path, relocatable: bool
    ) -> list[str]:
        mode, product = ("-dc", "module.o") if relocatable else ("-cubin", "module.cubin")
        language = [] if source.endswith((".cu", ".ptx")) else ["-x", "cu"]
        target = _target(arch, in_object=relocatable)
        if LTO in flags and target.startswith("-gencode"):  # nvcc refuses the two together.
            target = target.replace("code=sm_", "code=lto_")
            flags = [flag for flag in flags if flag != LTO]
        if relocatable and set(TILE) & set(flags):  # An object's tile kernels would go through tileiras.
            flags = [*flags, "--simt-only"]
        return [mode, target, "-Xptxas", "-v", *flags, *_products(out, product), *language, as_operand(source)]

    def link_arguments(self, objects: Sequence[Path | str], arch: str, flags: Sequence[str], out: Path) -> list[str]:
        verbose = ["-Xnvlink", "-v"]
        if LTO in flags and LINK_OPTIONS_FOLLOW in flags:
            flags = [LTO, *(flag for flag in flags[flags.index(LINK_OPTIONS_FOLLOW) + 1 :] if flag != LTO)]
        if LTO in flags:  # Then it is the link that runs ptxas.
            verbose += ["-Xptxas", "-v"]
        target = _target(arch, in_object=True)
        return ["-dlink", target, *verbose, *flags, *_products(out, "linked.o"), *map(str, objects)]

    def claimed_archs(self, archs_printed_by: Callable[[str], set[str]]) -> set[str]:
        """Only the help names the `a` and `f` forms."""
        listed = archs_printed_by("--list-gpu-code")
        return listed | {arch for arch in archs_printed_by("--help") if arch.rstrip("af") in listed}

    def why_not_tried(self, toolkit: Toolkit, recipe: Recipe) -> str | None:
        flags = [flag for unit in recipe.units for flag in unit.flags]
        if {"--tile-only", "-tile-only"} & set(flags):
            return "--tile-only leaves only tile kernels, which are not measured"
        if option := own_option(flags):
            return f"{option} is an option of NVRTC alone. Ask for that with --toolkit {toolkit.release}:nvrtc"
        return None

    def why_unsupported(self, toolkit: Toolkit, step: FailedStep) -> str | None:
        return nvcc_unsupported.why_unsupported(toolkit, step)


def _target(arch: str, *, in_object: bool) -> str:
    # For an object, -arch=sm_90a would also build plain compute_90, where the arch's own instructions fail.
    if in_object and arch.endswith(("a", "f")):
        return f"-gencode=arch={arch.replace('sm_', 'compute_')},code={arch}"
    return f"-arch={arch}"


def _products(out: Path, name: str) -> list[str]:
    return ["--keep", "--keep-dir", str(out), "-o", str(out / name)]
