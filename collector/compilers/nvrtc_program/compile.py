"""Compiles one file with NVRTC. Runs alone, on any Python from 3.9, as releases' libraries cannot share a process.

    compile.py LIBRARY compile SOURCE OUT_FOLDER [NVRTC OPTION]...
    compile.py LIBRARY archs

The exit status is 1 if the source does not compile, and 70 if NVRTC could not be used.
"""

# Importing pathlib would add to the cost of every compile.
# ruff: noqa: PTH118, PTH120, PTH123
import codecs
import ctypes
import os
import sys

COMPILE_ERROR = 1
UNUSABLE = 70
# NVRTC_ERROR_INVALID_OPTION and NVRTC_ERROR_COMPILATION
RESULTS_OF_BAD_INPUT = (5, 6)
# 11.1 cannot list its archs.
ARCHS_OF_11_1 = (35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86)


def list_archs(nvrtc: ctypes.CDLL) -> int:
    archs = ARCHS_OF_11_1
    if hasattr(nvrtc, "nvrtcGetSupportedArchs"):
        count = ctypes.c_int()
        nvrtc.nvrtcGetNumSupportedArchs(ctypes.byref(count))
        archs = (ctypes.c_int * count.value)()
        nvrtc.nvrtcGetSupportedArchs(archs)
    print(*(f"sm_{arch}" for arch in archs))
    return 0


def product(nvrtc: ctypes.CDLL, program: ctypes.c_void_p, name: str) -> bytes:
    size = ctypes.c_size_t()
    getattr(nvrtc, f"nvrtcGet{name}Size")(program, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value)
    if size.value:
        getattr(nvrtc, f"nvrtcGet{name}")(program, buffer)
    return buffer.raw


def compile_file(nvrtc: ctypes.CDLL, source: str, out: str, *options: str) -> int:
    try:
        with open(source, "rb") as file:
            text = file.read().removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        print(f"error: cannot read {source}: {error.strerror}")
        return COMPILE_ERROR
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in text[:2]:
        print(f"error: {source} is UTF-16 or UTF-32, which neither NVRTC nor nvcc reads. Save it as UTF-8")
        return COMPILE_ERROR
    text = text.replace(b"\0", b" ")  # To gcc a NUL is a space, and to NVRTC the end of the source.
    words = [os.fsencode(option) for option in (f"--include-path={os.path.dirname(source) or '.'}", *options)]
    program = ctypes.c_void_p()
    result = nvrtc.nvrtcCreateProgram(ctypes.byref(program), text + b"\n", os.fsencode(source), 0, None, None)
    if result == 0:
        result = nvrtc.nvrtcCompileProgram(program, len(words), (ctypes.c_char_p * len(words))(*words))
        sys.stdout.buffer.write(product(nvrtc, program, "ProgramLog").rstrip(b"\0") + b"\n")
    if result in RESULTS_OF_BAD_INPUT:
        return COMPILE_ERROR
    if result != 0:
        nvrtc.nvrtcGetErrorString.restype = ctypes.c_char_p
        sys.stdout.buffer.write(nvrtc.nvrtcGetErrorString(result) + b"\n")
        return UNUSABLE
    files = {
        "module.ptx": product(nvrtc, program, "PTX").rstrip(b"\0"),
        "module.cubin": product(nvrtc, program, "CUBIN"),
    }
    if not files["module.cubin"].startswith(b"\x7fELF"):
        sys.stdout.buffer.write(b"error: NVRTC gave no cubin\n")
        return COMPILE_ERROR
    for name, content in files.items():
        with open(os.path.join(out, name), "wb") as file:
            file.write(content)
    return 0


def main(library: str, action: str, *arguments: str) -> int:
    try:
        nvrtc = ctypes.CDLL(library)
        return list_archs(nvrtc) if action == "archs" else compile_file(nvrtc, *arguments)
    except (OSError, AttributeError) as error:
        print(f"NVRTC could not be used: {error}", file=sys.stderr)
        return UNUSABLE


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
