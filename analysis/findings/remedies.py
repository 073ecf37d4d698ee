"""The well-known breaks of CUDA 12 and 13: how the compiler words each, and what to do about it."""

import re
from typing import NamedTuple


class KnownBreak(NamedTuple):
    pattern: str
    """It is searched for in an error's message. Its groups fill the `{0}` and so on of the other two."""
    cause: str
    """`{toolkit}` is the toolkit that failed."""
    remedy: str


_NO_MEMBER = r"""cudaDeviceProp.* has no member (?:named )?["']"""
_UNDEFINED = r"""["']({})["'] (?:is undefined|was not declared|undeclared)"""
_UNDEFINED_IN = r"""(?:namespace "{0}" has no member "(?:{1})"|'(?:{1})' is not a member of '{0}')"""

KNOWN_BREAKS = (
    # #error libcu++ requires at least C++ 17. Define CCCL_IGNORE_DEPRECATED_CPP_DIALECT to suppress this message.
    KnownBreak(
        r"(?:libcu\+\+|Thrust|CUB|CCCL) requires at least C\+\+ ?(\d\d)",
        "{toolkit}'s CCCL needs C++{0}",
        "Build with -std=c++{0} or later. In CMake, set CMAKE_CUDA_STANDARD to {0}.",
    ),
    # identifier "cudaThreadSynchronize" is undefined
    KnownBreak(
        _UNDEFINED.format("cudaThreadExit"), "{toolkit} has no cudaThreadExit", "Call cudaDeviceReset in its place."
    ),
    KnownBreak(
        _UNDEFINED.format("cudaThread(Synchronize|[GS]etLimit|[GS]etCacheConfig)"),
        "{toolkit} has no {0}",
        "Call cudaDevice{1} in its place.",
    ),
    # 'struct cudaDeviceProp' has no member named 'clockRate'
    KnownBreak(
        _NO_MEMBER + r"(clockRate|memoryClockRate|computeMode|deviceOverlap|kernelExecTimeoutEnabled"
        r"|singleToDoublePrecisionPerfRatio|maxTexture1DLinear)\b",
        "{toolkit}'s cudaDeviceProp has no {0}",
        "Ask cudaDeviceGetAttribute for it, as with cudaDevAttrClockRate for clockRate.",
    ),
    # no suitable constructor exists to convert from "int" to "cudaMemLocation"
    KnownBreak(
        r"""(?:convert|conversion).* to ["']cudaMemLocation["']""",
        "{toolkit}'s cudaMemAdvise and cudaMemPrefetchAsync take a cudaMemLocation",
        "Pass {{cudaMemLocationTypeDevice, device}} for the device, and flags of 0 before the stream.",
    ),
    # too few arguments to function 'CUresult cuCtxCreate_v4(CUctx_st**, CUctxCreateParams*, unsigned int, CUdevice)'
    KnownBreak(
        r"CUctxCreateParams",
        "{toolkit}'s cuCtxCreate takes a CUctxCreateParams",
        "Pass NULL as the second of its four arguments.",
    ),
    # argument of type "size_t *" is incompatible with parameter of type "cudaGraphEdgeData *"
    KnownBreak(
        r"\b(?:cuda|CU)[gG]raphEdgeData\b",
        "{toolkit}'s functions for a graph's dependencies take edge data",
        "Pass NULL for the edge data, before the number of edges.",
    ),
    # namespace "cooperative_groups" has no member "this_multi_grid"
    KnownBreak(
        r"\b(?:this_multi_grid|multi_grid_group|cudaLaunchCooperativeKernelMultiDevice)\b",
        "{toolkit} has no cooperative launch across devices",
        "Launch on each device with cudaLaunchCooperativeKernel, and synchronise them with events.",
    ),
    # when "-static-global-template-stub=true" in whole program compilation mode ("-rdc=false"), a __global__ ...
    KnownBreak(
        r"-static-global-template-stub=true",
        "{toolkit} does not link a kernel template that is defined in another file",
        "Define it where it is launched, or build with -static-global-template-stub=false or -rdc=true.",
    ),
    # namespace "cub" has no member "Sum"
    KnownBreak(
        _UNDEFINED_IN.format("cub", "Sum|Max|Min|Equality|Inequality|Difference|Division"),
        "{toolkit}'s CUB has no operators of its own, such as cub::Sum",
        "Use cuda::std::plus<>, cuda::maximum<>, cuda::minimum<> and cuda::std::equal_to<>.",
    ),
    KnownBreak(
        _UNDEFINED_IN.format("cub", "(?:Transform|Counting|Constant)InputIterator|DiscardOutputIterator"),
        "{toolkit}'s CUB has no fancy iterators, such as cub::TransformInputIterator",
        "Use Thrust's transform_iterator, counting_iterator, constant_iterator and discard_iterator.",
    ),
    KnownBreak(
        _UNDEFINED_IN.format("thrust", "unary_function|binary_function"),
        "{toolkit}'s Thrust has no unary_function or binary_function",
        "Remove the base class. A functor needs none.",
    ),
    KnownBreak(
        _UNDEFINED_IN.format("thrust", "identity"),
        "{toolkit}'s Thrust has no identity",
        "Use cuda::std::identity, which takes no template argument.",
    ),
    # fatal error: nvToolsExt.h: No such file or directory
    KnownBreak(
        r"(?<![\w/])nvToolsExt\.h\b",
        "{toolkit} has no NVTX 2",
        "Include <nvtx3/nvToolsExt.h>, and do not link with -lnvToolsExt.",
    ),
    # texture is not a template        identifier "cudaBindTexture" is undefined
    KnownBreak(
        r"""\b(?:texture|surface)["']? (?:is not a template|does not name a type)|"""
        + _UNDEFINED.format(r"cuda(?:Bind|Unbind)(?:Texture|Surface)\w*"),
        "{toolkit} has no texture or surface references",
        "Use objects, from cudaCreateTextureObject and cudaCreateSurfaceObject.",
    ),
    # calling a __host__ function("cudaDeviceSynchronize") from a __global__ function("parent") is not allowed
    KnownBreak(
        r"""calling a __host__ function\("cudaDeviceSynchronize""",
        "{toolkit} has no cudaDeviceSynchronize in device code",
        "Launch the work that must wait into the stream cudaStreamTailLaunch.",
    ),
    # #error -- unsupported GNU version! gcc versions later than 12 are not supported!
    KnownBreak(
        r"gcc versions later than (\d+) are not supported",
        "{toolkit} takes no gcc later than {0}",
        "Name gcc {0} or an older one with -ccbin.",
    ),
    # Entry function '_Z5shadePd' uses too much data for compiler-generated constants; please recompile with ...
    KnownBreak(
        r"uses too much data for compiler-generated constants",
        "{toolkit}'s ptxas makes too many constants of its own",
        "Build with -Xptxas --disable-optimizer-constants.",
    ),
)


def explain(message: str, toolkit: str) -> tuple[str, str] | None:
    """The cause and the remedy, if the error is a well-known one."""
    for known in KNOWN_BREAKS:
        if match := re.search(known.pattern, message):
            return known.cause.format(*match.groups(), toolkit=toolkit), known.remedy.format(*match.groups())
    return None
