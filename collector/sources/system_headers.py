"""Which headers of the machine are a case's: all but those that a toolkit and its host compiler bring themselves.

Boost or zlib in /usr/include are frozen into the revision like the user's own files. The C library's headers beside
them, and a distribution's CUDA, must not stand in for those of the toolkit that is measured.
"""

import platform
import re
from functools import cache
from pathlib import Path

SYSTEM_FOLDERS = (
    Path("/usr/local/include"),
    Path(f"/usr/include/{platform.machine()}-linux-gnu"),
    Path("/usr/include"),
)
"""In the order that gcc searches them, after every folder that a flag names."""

_MARKS = ("cuda_runtime_api.h", "cublas_api.h", "curand_mtgp32_kernel.h")
_OF_CUDA = re.compile(
    r"cub|cccl|crt|thrust|nv|CL|Openacc|Openmp|cuComplex\.h|mma\.h|nvfunctional|cuda(\.h)?|cooperative_groups(\.h)?"
    r"|cuda[_A-Z].*|cudart.*|cudalibxt\.h|cublas.*|cufft(Xt|w)?\.h|cufile\.h|cupti.*|curand(?!dx).*|cusolver(?!Mp|dx).*"
    r"|cusparse(_v2)?\.h|npp.*|nv(blas|jpeg|ml|rtc|vm|_decode|Fatbin|JitLink|PTXCompiler|ToolsExt\w*|perf_\w+)\.h|nvtx3"
    r"|(sm_\d+|device|driver|surface|texture|vector|generated)_\w+\.h(pp)?|host_(config|defines)\.h"
    r"|(builtin_types|channel_descriptor|common_functions|fatbinary_section|library_types|math_constants"
    r"|math_functions)\.h"
)
# Of glibc, Linux and gcc. Each is a folder, or a file less its `.h`.
_OF_HOST_COMPILER = frozenset(
    """a.out aio aliases alloca ar argp argz arpa asm asm-generic assert bits byteswap c++ complex cpio cpuid ctype
    dirent dlfcn drm elf endian envz err errno error execinfo fcntl features features-time64 fenv float fmtmsg fnmatch
    fpu_control fstab fts ftw gconv getopt glob gnu gnu-versions grp gshadow iconv ieee754 ifaddrs inttypes iso646
    langinfo lastlog libgen libintl limits link linux locale malloc math mcheck memory misc mntent monetary mqueue mtd
    net netash netatalk netax25 netdb neteconet netinet netipx netiucv netpacket netrom netrose nfs nl_types nss obstack
    omp openacc paths poll printf proc_service protocols pthread pty pwd quadmath re_comp regex regexp resolv rpc sched
    scsi search semaphore setjmp sgtty shadow signal sound spawn stab stdalign stdarg stdbool stdc-predef stddef stdint
    stdio stdio_ext stdlib string strings sys syscall sysexits syslog tar termio termios tgmath thread_db threads time
    ttyent uchar ucontext ulimit unistd unwind utime utmp utmpx values video wait wchar wctype wordexp xen""".split()  # noqa: SIM905
)


@cache
def is_shared(folder: Path) -> bool:
    """Whether it may hold some toolkit's or host compiler's headers, as /usr/include or a conda environment does."""
    if folder.name in ("cccl", "crt", "nvtx3") and any((folder.parent / mark).is_file() for mark in _MARKS):
        return True
    return folder in SYSTEM_FOLDERS or any((folder / mark).is_file() for mark in _MARKS)


def holds_only_libraries(folder: Path) -> bool:
    """Whether a shared folder is neither a whole toolkit's nor the system's, which anyone expects to be replaced."""
    is_whole = any((place / "cuda_runtime_api.h").is_file() for place in (folder, folder.parent))
    return not is_whole and folder not in SYSTEM_FOLDERS


def is_toolkits(path: Path, folder: Path) -> bool:
    """Whether the header at `path`, found through `folder`, is left to the toolkit that is measured."""
    if not is_shared(folder) or not path.is_relative_to(folder) or path == folder:
        return False
    top = path.relative_to(folder).parts[0]
    if folder.name in ("cccl", "crt", "nvtx3"):
        return True
    return top.removesuffix(".h") in _OF_HOST_COMPILER or _OF_CUDA.fullmatch(top) is not None
