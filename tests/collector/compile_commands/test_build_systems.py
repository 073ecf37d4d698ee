"""The commands that Kokkos, RAPIDS and CMake write."""

import pytest
from ptxwatch.collector.build.compile import build
from ptxwatch.collector.sources.flags import read_flags
from real_toolkits import toolkit

HUNGRY = """__global__ void k(float* out, int n) {
  float held[48];
#pragma unroll
  for (int i = 0; i < 48; ++i) held[i] = out[i * n];
  for (int j = 0; j < n; ++j)
#pragma unroll
    for (int i = 0; i < 48; ++i) held[i] = held[i] * held[(i + 7) % 48] + out[j];
#pragma unroll
  for (int i = 0; i < 48; ++i) out[i * n] = held[i];
}"""


def words(tree):
    (case,) = tree.cases()
    flags = [
        flag._replace(value=flag.value and flag.value.removeprefix(f"{tree.root}/")) for flag in case.sources[0].flags
    ]
    return [word for flag in flags for word in flag.words]


def built(tree, runner):
    (recipe,) = tree.recipes().values()
    result = build(runner, recipe, tree.root, toolkit("12.9"), "sm_80").result
    assert result.status == "ok", result.log
    return result.figures.measurements


@pytest.mark.parametrize(
    "compiler", ["/kokkos/bin/nvcc_wrapper", "/usr/bin/c++", "kokkos_launch_compiler /bin/nvcc_wrapper g++ g++"]
)
def test_kokkos_compiles_cpp_files_as_cuda(tree, compiler):
    flags = "-DKOKKOS_DEPENDENCE -DP=1,2 -O2 -Werror -O3 -std=gnu++17 -extended-lambda -arch=sm_80 -march=core2"
    tree.database(("k.cpp", f"{compiler} {flags} -Werror=return-type --param a=1 -isystem ../inc -o k.o -c ../k.cpp"))
    expected = "-forward-unknown-to-host-compiler -DKOKKOS_DEPENDENCE -DP=1\\,2 -extended-lambda -isystem=inc -O3"
    host = ["-Xcompiler=-march=core2", "-Xcompiler=--param", "-Xcompiler=a=1"]
    assert words(tree) == [*expected.split(), "-std=c++17", *host]


def test_what_kokkos_leaves_to_the_host_is_no_case(tree):
    tree.database(
        ("k.cpp", "nvcc_wrapper -c ../k.cpp"),
        ("host.cpp", "nvcc_wrapper --host-only -c ../host.cpp"),
        ("serial.cpp", "c++ -DKOKKOS_DEPENDENCE -fopenmp -c ../serial.cpp"),
    )
    assert [case.name for case in tree.cases()] == ["k.cpp"]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("--apply-controls ../dir/f", "--apply-controls=dir/f"),
        ("-Xptxas -O2,--apply-controls=../dir/f", "-Xptxas=--apply-controls,dir/f -Xptxas=-O2"),
        ("-Xcompiler -imacros -Xcompiler ../dir/f", "-Xcompiler=-imacros,dir/f"),
        ("--frandom-seed src/k.cu -e a,b", "--frandom-seed=src/k.cu -e=a,b"),
        ("-Xptxas -optf,../dir/f -Wp,-MMD,deps/k.d", "-Xptxas=--options-file,dir/f"),
        ("-DN=1 -DM=1 -UN -DN=2 -DM=2", "-DN=1 -DM=2 -UN -DN=2"),
        ("-I../late -Xcompiler -I../early", "-Iearly -Ilate"),
        ("-Xcompiler=-Wall,-Wno-error=cpp -Wno-unused", ""),
    ],
)
def test_options_keep_their_values(tree, given, expected):
    tree.write({"dir/f": ""})
    tree.database(("k.cu", f"nvcc {given} -c ../k.cu"))
    assert words(tree) == expected.split()
    assert [word for flag in read_flags(expected.split()) for word in flag.words] == expected.split()


@pytest.mark.parametrize(
    ("pattern", "gone"),
    [
        ("--compress-mode", "-compress-mode=size"),
        ("-compress-mode=s*", "-compress-mode=size"),
        ("-Werror all-warnings", "-Werror=all-warnings"),
        ("-DN", "-DN=4"),
        ("-fopenmp", "-Xcompiler=-fopenmp"),
        ("--ptxas-options", "-Xptxas=-O1"),
        ("-compress", None),
    ],
)
def test_a_flag_can_be_dropped(tree, caplog, pattern, gone):
    flags = ["-compress-mode=size", "-Werror=all-warnings", "-DN=4", "-DNN", "-Xptxas=-O1", "-Xcompiler=-fopenmp"]
    tree.database(("k.cu", ["nvcc", *flags, "-c", "../k.cu"]), settings=f'drop_flags = ["{pattern}"]')
    assert words(tree) == [flag for flag in flags if flag != gone]
    assert ("matches none" in caplog.text) == (gone is None)


def test_exceptions_from_werror_stay_with_it(tree, runner):
    tree.write({"k.cu": "#warning old\n__global__ void k() {}"})
    flags = "-Werror all-warnings -Xcompiler=-Wall,-Wno-error=of-a-later-gcc -forward-unknown-to-host-compiler"
    tree.database(("k.cu", f"nvcc {flags} -Wno-error=cpp -c ../k.cu"))
    assert len(built(tree, runner)) == 1


NINJA = "build CMakeFiles/a.dir/cmake_device_link.o: CUDA_EXECUTABLE_DEVICE_LINKER__a_ CMakeFiles/a.dir/k.cu.o\n"


@pytest.mark.parametrize(
    ("file", "text", "capped"),
    [
        ("CMakeFiles/a.dir/dlink.txt", "nvcc -dlto -maxrregcount 32 -dlink CMakeFiles/a.dir/k.cu.o", True),
        ("build.ninja", f"{NINJA}  LINK_FLAGS = -dlto -Xptxas=-O2,-maxrregcount=32\n  OBJECT_DIR = x\n", True),
        ("build.ninja", f"{NINJA}  LINK_FLAGS = -dlto\nbuild b: phony\n  FLAGS = -maxrregcount=32\n", False),
    ],
)
def test_the_options_of_the_link_decide_code_that_is_made_there(tree, runner, file, text, capped):
    tree.write({"k.cu": HUNGRY, f"build/{file}": text})
    tree.database(("k.cu", "nvcc -gencode arch=compute_80,code=lto_80 -dc ../k.cu -o CMakeFiles/a.dir/k.cu.o"))
    (kernel,) = built(tree, runner)
    assert (kernel.registers == 32, kernel.spill_stores > 0) == (capped, capped)


def test_a_link_without_lto_takes_the_machine_code(tree):
    tree.write({"build/CMakeFiles/a.dir/dlink.txt": "nvcc -Xnvlink -w -dlink CMakeFiles/a.dir/k.cu.o"})
    tree.database(("k.cu", "nvcc -gencode arch=compute_80,code=[sm_80,lto_80] -dc ../k.cu -o CMakeFiles/a.dir/k.cu.o"))
    assert words(tree) == ["-Xnvlink=-w"]
