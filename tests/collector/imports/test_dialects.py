"""A made-up log for each way in which other tools, and older toolkits, print ptxas's figures."""

import pytest

FIGURES = ("arch", "registers", "stack", "spill_stores", "spill_loads", "smem", "cmem")

# Each is a log, and its kernels' figures. sm_86 is the arch given for a log that names none.
DIALECTS = {
    "before there were stack frames": (
        "ptxas info\t: Compiling entry function 'blur'\n"
        "ptxas info\t: Used 19 registers, 8+0 bytes lmem, 48+16 bytes smem, 12 bytes cmem[1]\n",
        [("blur", "sm_86", 19, None, None, None, 64, {"1": 12})],
    ),
    "fermi, with banks of the module's own and no indent": (
        "ptxas info    : 0 bytes gmem, 900 bytes cmem[2], 4 bytes cmem[14]\n"
        "ptxas info    : Compiling entry function 'blur' for 'sm_20'\n"
        "ptxas info    : Function properties for blur\n"
        "24 bytes stack frame, 4 bytes spill stores, 8 bytes spill loads\n"
        "ptxas info    : Used 41 registers, 56 bytes cmem[0], 20 bytes cmem[16]\n",
        [("blur", "sm_20", 41, 24, 4, 8, 0, {"0": 56, "16": 20})],
    ),
    "textures, on two archs": (
        "".join(
            f"ptxas info    : Compiling entry function 'blur' for '{arch}'\n"
            "ptxas info    : Function properties for blur\n"
            "    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
            f"ptxas info    : Used {registers} registers, 344 bytes cmem[0], 2 textures\n"
            for arch, registers in (("sm_35", 22), ("sm_52", 26))
        ),
        [("blur", "sm_35", 22, 0, 0, 0, 0, {"0": 344}), ("blur", "sm_52", 26, 0, 0, 0, 0, {"0": 344})],
    ),
    "a cumulative stack, and a runtime's functions between the kernels": (
        "3>  ptxas info    : Compiling entry function 'outer' for 'sm_89'\n"
        "3>  ptxas info    : Function properties for outer\n"
        "3>      16 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
        "3>  ptxas info    : Used 30 registers, 56 bytes cumulative stack size, 128 bytes smem, 372 bytes cmem[0]\n"
        "3>  ptxas info    : Compile time = 2.500 ms\n"
        "3>  ptxas info    : Function properties for__runtime_begin\n"
        "3>      40 bytes stack frame, 36 bytes spill stores, 36 bytes spill loads\n"
        "3>  ptxas info    : Compiling entry function 'inner' for 'sm_89'\n"
        "3>  ptxas info    : Function properties for inner\n"
        "3>      0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
        "3>  ptxas info    : Used 12 registers, 360 bytes cmem[0]\n",
        [("inner", "sm_89", 12, 0, 0, 0, 0, {"0": 360}), ("outer", "sm_89", 30, 16, 0, 0, 128, {"0": 372})],
    ),
    "warnings of the front end and a register cap": (
        'blur.cu(7): warning #177-D: variable "edge" was declared but never referenced\n'
        "  int edge = 0;\n\n"
        "ptxas info    : Overriding maximum register limit 256 for 'blur' with 96 of maxrregcount option\n"
        "ptxas warning : Local memory used for function 'blur', size of stack frame: 32 bytes\n"
        "ptxas info    : Compiling entry function 'blur' for 'sm_100'\n"
        "ptxas info    : Function properties for blur\n"
        "    32 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
        "ptxas info    : Used 96 registers, used 0 barriers, 32 bytes cumulative stack size\n",
        [("blur", "sm_100", 96, 32, 0, 0, 0, {})],
    ),
    "nvlink, on two archs": (
        "".join(
            f"nvlink info    : 0 bytes gmem, 512 bytes cmem[3] (target: {arch})\n"
            f"nvlink info    : Function properties for 'blur': (target: {arch})\n"
            f"nvlink info    : used {registers} registers, 0 stack, 256 bytes smem, 340 bytes cmem[0], 0 bytes lmem "
            f"(target: {arch})\n"
            for arch, registers in (("sm_61", 18), ("sm_70", 20))
        ),
        [("blur", "sm_61", 18, 0, None, None, 256, {"0": 340}), ("blur", "sm_70", 20, 0, None, None, 256, {"0": 340})],
    ),
    "the driver, which reports each kernel twice": (
        "ptxas info    : Compiling entry function 'blur' for 'sm_75'\n"
        "ptxas info    : Function properties for blur\n"
        "ptxas         .     0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
        "ptxas info    : Used 14 registers, 368 bytes cmem[0]\n"
        "info    : 0 bytes gmem\n"
        "info    : Function properties for 'blur':\n"
        "info    : used 14 registers, 0 stack, 0 bytes smem, 368 bytes cmem[0], 0 bytes lmem\n",
        [("blur", "sm_75", 14, 0, 0, 0, 0, {"0": 368})],
    ),
    "cuobjdump of a fatbin": (
        "Fatbin elf code:\n================\narch = sm_61\nhost = linux\n\nResource usage:\n Common:\n  GLOBAL:0\n"
        " Function blur:\n"
        "  REG:17 STACK:0 SHARED:64 LOCAL:0 CONSTANT[0]:332 CONSTANT[2]:8 TEXTURE:0 SURFACE:0 SAMPLER:0\n"
        "\n\tcode for sm_61\n\t\tFunction : blur\n",
        [("blur", "sm_61", 17, 0, None, None, 64, {"0": 332, "2": 8})],
    ),
    "cuobjdump of a cubin": (
        "Resource usage:\n Common:\n  GLOBAL:0\n"
        " Function blur:\n  REG:9 STACK:0 SHARED:0 LOCAL:0 CONSTANT[0]:376 TEXTURE:0 SURFACE:0 SAMPLER:0\n",
        [("blur", "sm_86", 9, 0, None, None, 0, {"0": 376})],
    ),
}

DIAGNOSTICS = {
    "error": "ptxas error   : Entry function 'blur' uses too much shared data (0xd000 bytes, 0xc000 max)\n",
    "wrapped error": "ptxas error   : File uses too much global constant data (0x12000\nbytes, 0x10000 max)\n",
    "warning": "W0000 00:00:9.1 8 compiler.cc:12] ptxas warning : Registers are spilled to local memory in function "
    "'blur', 12 bytes spill stores, 16 bytes spill loads\n",
    "advisory": "  ptxas info    : (C7508) Potential Performance Loss: 'setmaxnreg' ignored; unable to determine "
    "register count at entry.\n",
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_dialect_gives_its_figures(imports, dialect):
    log, expected = DIALECTS[dialect]
    report = imports(log, toolkit="12.9", arch="sm_86", case="c")
    rows = [row | {"cmem": row["cmem"] or {}} for row in imports.rows() if row["symbol"]]
    assert sorted((row["symbol"], *(row[name] for name in FIGURES)) for row in rows) == expected
    assert not report.records_in_doubt


@pytest.mark.parametrize("kind", DIAGNOSTICS)
def test_a_log_with_no_figures_still_gives_its_diagnostic(imports, kind):
    (build,) = imports(f"[3/9] Building blur.cu.o\n{DIAGNOSTICS[kind]}", toolkit="12.9", arch="sm_86", case="c").builds
    assert [each.level for each in build.diagnostics] == [kind.split()[-1]]
