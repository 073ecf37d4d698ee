"""What becomes of a compile database's commands. Nothing here compiles."""

import json
import shutil

import pytest
from ptxwatch.common.errors import InputError

HEADERS = {"k.cu": '#include "a.h"', "inc/a.h": ""}


@pytest.mark.parametrize(
    "command",
    [
        "/usr/local/cuda/bin/nvcc -I../inc -DN=4 -c ../k.cu -o k.o",
        ["nvcc", "-I", "../inc", "--define-macro", "N=4", "--compile", "-ok.o", "../k.cu"],
        "ccache nvcc -ccbin /usr/bin/g++-12 -I../inc -DN=4 -x cu -c ../k.cu",
        "cmake -E env A=1 sccache /opt/nvcc-12.4 --compiler-bindir=clang++ -I../inc -DN=4 --x=cu -c ../k.cu",
        "nvcc --options-file flags.rsp -c ../k.cu",
        "nvcc -optf=outer.rsp -c ../k.cu",
        "nvcc @flags.rsp -c ../k.cu && nvcc -M -DOTHER ../k.cu",
        "nvcc -I../inc -DN=4 -MD -MT k.o -MF k.o.d -MP --keep --keep-dir kept --time=t.csv -t 8 -g -c ../k.cu",
        "nvcc -I../inc -DN=4 -arch sm_70 -code=sm_70 -gencode arch=compute_80,code=sm_80 -arch=native -c ../k.cu",
        'nvcc -I../inc -DN=4 "--generate-code=arch=compute_90a,code=[compute_90a,sm_90a]" -rdc=false -c ../k.cu',
        "nvcc -DN=4 ../k.cu other.cu main.o -o app -L/lib -lcublas -l m -Xlinker -rpath,/x -Xcompiler -I../inc",
        "nvcc -I../old/include -isystem ../old/include/cccl -I../inc -I/usr/include -DN=4 -c ../k.cu",
        "nvcc -I../inc -DN=4 -Xcompiler=-Wall,-Werror -Xcompiler '-MF x.d -fplugin=p.so' -Wextra -c ../k.cu",
    ],
)
def test_only_what_shapes_the_code_is_kept(tree, command):
    tree.write(HEADERS | {"build/flags.rsp": '-I"../inc"\r\n-DN=4\n', "build/outer.rsp": "--options-file flags.rsp"})
    tree.write({"k.cu": '#include "a.h"\n#include <cuda_fp16.h>\n#include <cub/cub.cuh>'})
    tree.write({f"old/include/{name}": "" for name in ("cuda_runtime_api.h", "cuda_fp16.h", "cccl/cub/cub.cuh")})
    tree.database(("k.cu", command))
    recipe = tree.recipes()["k.cu"]
    assert sorted(recipe.units[0].flags) == ["-DN=4", "-Iinc"]
    assert (sorted(recipe.files), recipe.separate) == (["inc/a.h", "k.cu"], False)


def test_the_rest_stays_as_it_is(tree, caplog):
    rest = (
        "-forward-unknown-to-host-compiler -O3 -G -lineinfo -maxrregcount=64 -Werror=all-warnings -U=X -fPIC -ftz=true"
    )
    tree.database(("k.cu", f"nvcc {rest} '-DNAME=\"a; b\"' -Xptxas -O2 -Xcompiler -fopenmp,-Wall -c ../k.cu"))
    flags = (*rest.split(), '-DNAME="a; b"', "-Xptxas=-O2", "-Xcompiler=-fopenmp")
    assert tree.recipes()["k.cu"].units[0].flags == flags
    assert "with -G" in caplog.text


def test_other_entries_are_passed_over(tree, caplog):
    tree.database(
        ("k.cu", "nvcc -c ../k.cu"),
        ("k.cu", "gcc -D__CUDACC__ -D__NVCC__ -E -x c++ -I/opt/nvcc ../k.cu -o /tmp/tmpxft_1.ii"),
        ("k.cu", "nvcc -M -DDEPENDENCIES ../k.cu"),
        ("host.cpp", "nvcc -c ../host.cpp"),
        ("main.c", "cc -c ../main.c"),
        ("device.cpp", "nvcc -x cu -c ../device.cpp"),
        ("clang.cu", "clang++ -x cuda --cuda-gpu-arch=sm_80 -c ../clang.cu"),
        ("gone.cu", "nvcc -c ../gone.cu"),
    )
    (tree.root / "gone.cu").unlink()
    assert list(tree.recipes()) == ["device.cpp", "k.cu"]
    assert ["clang.cu" in caplog.messages[0], "gone.cu" in caplog.messages[1]] == [True, True]


def test_a_file_compiled_in_two_ways_is_two_cases_and_for_two_archs_one(tree):
    tree.database(
        ("k.cu", "nvcc -DREAL=float -c ../k.cu -o CMakeFiles/single.dir/k.cu.o"),
        ("k.cu", "nvcc -DREAL=double -c ../k.cu -o CMakeFiles/double.dir/k.cu.o"),
        ("m.cu", "nvcc -arch=sm_80 -c ../m.cu -o m80.o"),
        ("m.cu", "nvcc -arch=sm_90 -c ../m.cu -o m90.o"),
    )
    flags = {name: recipe.units[0].flags for name, recipe in tree.recipes().items()}
    assert flags == {"k.cu@double": ("-DREAL=double",), "k.cu@single": ("-DREAL=float",), "m.cu": ()}


def separable(tree, settings=""):
    targets = {"grid.cu": "grid", "a.cu": "a", "b.cu": "b", "spare.cu": "spare"}
    commands = [(f, f"nvcc -rdc=true -c ../{f} -o CMakeFiles/{target}.dir/{f}.o") for f, target in targets.items()]
    tree.database(*commands, settings=settings)


def linked(tree):
    return {name: [unit.source for unit in recipe.units] for name, recipe in tree.recipes().items() if recipe.separate}


@pytest.mark.parametrize(
    "files",
    [
        {
            "build/build.ninja": "build libgrid.a: CUDA_STATIC_LIBRARY_LINKER__grid_ CMakeFiles/grid.dir/grid.cu.o\n"
            "build CMakeFiles/a.dir/cmake_device_link.o: CXX_EXECUTABLE_DEVICE_LINKER__a_ $\n"
            "  CMakeFiles/a.dir/a.cu.o | libgrid.a || libspare.a\n"
            "build libspare.a: CUDA_STATIC_LIBRARY_LINKER__spare_ CMakeFiles/spare.dir/spare.cu.o\n"
            "build b: cuda_LINKER CMakeFiles/b.dir/b.cu.o | libgrid.a\n"
        },
        {
            "build/CMakeFiles/grid.dir/link.txt": "ar qc libgrid.a CMakeFiles/grid.dir/grid.cu.o\nranlib libgrid.a",
            "build/CMakeFiles/a.dir/dlink.txt": "nvcc -dlink CMakeFiles/a.dir/a.cu.o --options-file libraries.rsp",
            "build/CMakeFiles/b.dir/dlink.txt": "nvcc -dlink CMakeFiles/b.dir/b.cu.o libgrid.a",
            "build/libraries.rsp": "libgrid.a -lcudadevrt",
        },
    ],
)
def test_separable_files_are_linked_as_the_build_links_them(tree, files):
    separable(tree)
    tree.write(files)
    assert linked(tree) == {"link/a": ["a.cu", "grid.cu"], "link/b": ["b.cu", "grid.cu"], "link/spare": ["spare.cu"]}


def test_links_can_be_declared(tree):
    separable(tree, 'links.app = ["a.cu", "grid*"]\nexclude = "spare.cu"')
    assert linked(tree) == {"link/app": ["grid.cu", "a.cu"], "link/b": ["b.cu"]}


def test_cmakes_spelling_of_link_time_optimization(tree):
    tree.database(
        ("a.cu", "nvcc -dc ../a.cu"), ("b.cu", "nvcc --generate-code=arch=compute_80,code=[lto_80] -dc ../b.cu")
    )
    assert [(unit.source, unit.flags) for unit in tree.recipes()["link/build"].units] == [
        ("b.cu", ("-dlto",)),
        ("a.cu", ()),
    ]


def test_filters_shapes_and_variants_reach_every_case(tree):
    settings = 'only = "src"\nexclude = "**/test_*"\nkernels."k*".block_size = 64\nvariants.big.macros.N = 8'
    files = ["src/a.cu", "src/deep/b.cu", "src/test_a.cu", "tools/c.cu"]
    tree.database(*((file, f"nvcc -DN=4 -c ../{file}") for file in files), settings=settings)
    assert [(case.name, case.variant, case.sources[0].flags[0].value) for case in tree.cases()] == [
        ("src/a.cu", "default", "N=4"),
        ("src/a.cu", "big", "N=8"),
        ("src/deep/b.cu", "default", "N=4"),
        ("src/deep/b.cu", "big", "N=8"),
    ]
    (case,) = tree.cases("*/b.cu:big")
    assert (case.name, case.variant, case.settings.shape_of("kernel").block_size) == ("src/deep/b.cu", "big", 64)


@pytest.mark.parametrize("original_stays", [True, False])
@pytest.mark.parametrize("build_folder", ["build", "out"])
def test_a_moved_database_means_the_files_beside_it(tree, tmp_path, original_stays, build_folder):
    tree.write({"src/k.cu": '#include "a.h"\n#include "made.h"', "inc/a.h": "", "build/made.h": ""})
    tree.database(("src/k.cu", ["nvcc", f"-I{tree.root}/inc", "-I.", "-c", f"{tree.root}/src/k.cu"]))
    before = tree.recipes()["src/k.cu"]
    copy = shutil.copytree(tree.root, tmp_path / "far" / "copy")
    (copy / "inc" / "a.h").write_text("// edited")
    (copy / "build").rename(copy / build_folder)
    (copy / "ptxwatch.toml").write_text(f'compile_commands = "{build_folder}/compile_commands.json"')
    if not original_stays:
        shutil.rmtree(tree.root)
    after = tree.recipes(copy)["src/k.cu"]
    assert list(after.files) == sorted([f"{build_folder}/made.h", "inc/a.h", "src/k.cu"])
    assert after.files["inc/a.h"] != before.files["inc/a.h"]


def entry(command, **more):
    return json.dumps([{"directory": ".", "file": "../k.cu", "command": command} | more])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[{", "not valid JSON"),
        ("{}", "a list of commands"),
        ("[" * 100_000, "nested too deeply"),
        ('[{"file": "k.cu"}]', "entry 1 needs"),
        ("[]", "none of the 0 commands"),
        (entry("nvcc.exe -c k.cu", directory="C:\\src\\build"), "written on Windows"),
        (entry("clang++ -x cuda -c ../k.cu"), "another compiler than nvcc"),
        (entry("nvcc 'open"), "no closing quotation"),
        (entry("nvcc @none.rsp"), "none.rsp is missing"),
        (entry("nvcc @loop.rsp"), "limited to 8 levels"),
        (entry("nvcc -c x.cu", file="/nowhere/x.cu"), "none of the files"),
        (entry("nvcc '-DDATE=$(date)' -c ../k.cu"), "would have a shell run"),
        (entry("nvcc -Xptxas '-v;true' -c ../k.cu"), "would have a shell run"),
    ],
    ids=lambda value: value[:30],
)
def test_a_database_that_cannot_be_used_says_why(tree, text, message):
    tree.database(("k.cu", "nvcc"))
    tree.write({"build/compile_commands.json": text, "build/loop.rsp": "@loop.rsp"})
    with pytest.raises(InputError, match=message):
        tree.cases()
