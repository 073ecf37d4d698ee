"""Which files make a revision, and what does not change it."""

import shutil

import pytest
from ptxwatch.collector.sources.flags import read_flags
from ptxwatch.collector.sources.includes import IncludeScanner
from ptxwatch.collector.sources.revision import Source, anchored, freeze


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def recipe_of(root, *flags):
    source = Source(root / "k.cu", anchored(read_flags(flags), root))
    return freeze([source], root, False, IncludeScanner()).recipe


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        ('#include "inc/impl_fast.h"', []),
        ('\ufeff#  include /* why */ "inc/impl_fast.h"\r\n', []),
        ('#include \\\r\n "inc/impl_fast.h"', []),
        ("#if __CUDA_ARCH__ >= 9000\n#include <impl_fast.h>\n#endif", ["-I", "inc"]),
        ("#if __has_include(<impl_fast.h>)\n#endif", ["--include-path=inc"]),
        ('#define IMPL "inc/impl_fast.h"\n#include IMPL', []),
        ("#include IMPL", ["-DIMPL=<impl_fast.h>", "-isystem", "inc"]),
        ("#define S(x) #x\n#define PICK(x) S(inc/impl_##x.h)\n#include PICK(fast)", []),
        ("", ["-include", "inc/impl_fast.h"]),
        ("", ["-include", "impl_fast.h", "-Iinc"]),
    ],
)
def test_every_way_to_include_a_header_is_followed(tmp_path, source, flags):
    headers = {"inc/impl_fast.h": '#include "deep.h"', "inc/deep.h": '#include "impl_fast.h"', "inc/unused.h": ""}
    write(tmp_path, {"k.cu": source, **headers})
    assert set(recipe_of(tmp_path, *flags).files) == {"k.cu", "inc/impl_fast.h", "inc/deep.h"}


def test_a_moved_checkout_is_the_same_revision_and_holds_no_path_of_its_own(tmp_path):
    files = {"src/k.cu": '#include "../common/a.h"\n#include <b.h>', "common/a.h": ""}
    write(tmp_path / "here", files)
    write(tmp_path / "library", {"b.h": ""})
    shutil.copytree(tmp_path / "here", tmp_path / "far" / "away")
    first, second = (recipe_of(tmp_path / place / "src", f"-I{tmp_path}/library") for place in ("here", "far/away"))
    assert first.hash == second.hash
    assert set(first.files) == {"src/k.cu", "common/a.h", "_external/1/b.h"}
    assert first.units[0].flags == ("-I../_external/1",)


def test_another_toolkits_headers_are_kept_out(tmp_path):
    write(tmp_path, {"k.cu": "#include <cuda_fp16.h>", "cuda/cuda_fp16.h": "", "cuda/cuda_runtime_api.h": ""})
    recipe = recipe_of(tmp_path, "-Icuda")
    assert (list(recipe.files), recipe.units[0].flags) == (["k.cu"], ())


def test_a_vendored_copy_of_a_toolkit_library_is_taken_whole(tmp_path):
    write(tmp_path, {"k.cu": "#include <cooperative_groups.h>", "cccl/cuda/std/atomic": ""})
    assert "cccl/cuda/std/atomic" in recipe_of(tmp_path, "-Icccl").files


def test_flags_are_part_of_the_revision_but_not_their_spelling(tmp_path):
    write(tmp_path, {"k.cu": ""})
    assert recipe_of(tmp_path, "-DN=1").hash == recipe_of(tmp_path, "--define-macro", "N=1").hash
    assert recipe_of(tmp_path, "-DN=1").hash != recipe_of(tmp_path, "-DN=2").hash
    assert recipe_of(tmp_path, "-rdc=true").separate
