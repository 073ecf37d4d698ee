"""Which files make a revision, and what does not change it."""

import shutil

import pytest
from ptxwatch.collector.sources.flags import read_flags
from ptxwatch.collector.sources.includes import IncludeScanner
from ptxwatch.collector.sources.revision import Source, anchored, freeze
from ptxwatch.common.errors import InputError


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
        ("", ["-Xcompiler", "-Iinc,-include,impl_fast.h"]),
        ('auto a = "/*"; auto b = \'"\'; // /*\n#include "inc/impl_fast.h" // "*/', []),
        ('%:include "inc/impl_fast.h"', []),
        ('// old Mac\r#import /* a\n b */ "inc/impl_fast.h"', []),
        ("#define FOUND HAS(<impl_fast.h>)", ["-Iinc"]),
        ('#if 0\n#elif HAS("inc/impl_fast.h")\n#endif\nopen("inc/unused.h"); // #if HAS("inc/unused.h")', []),
        ('#include "impl_fast.h"', ["-iquoteinc"]),
        ("#include <impl_fast.h>", ["-Wp,-DN,-Iinc"]),
        ("#include <impl_fast.h>", ["-Xcompiler=--include-directory=inc"]),
        ("#include <impl_fast.h>", ["-Xcompiler", "-Xpreprocessor,-idirafter,-Xpreprocessor,inc"]),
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


def test_a_file_that_no_include_names_is_kept_out(tmp_path):
    text = '// #include "a.h"\n/*\n#include "a.h"\n*/ auto s = R"(\n#include "a.h"\n)";\n#include OTHER\n'
    write(tmp_path, {"k.cu": text, "a.h": "", "conf/service.key": "", "cuda/std/atomic": ""})
    assert list(recipe_of(tmp_path, "-I.", '-DKEY_FILE="conf/service.key"').files) == ["k.cu"]


def test_an_ordinary_project_has_the_revision_that_the_first_release_gave_it(tmp_path):
    write(tmp_path, {"src/k.cu": '#include "../common/a.h"\n#include <b.h>', "common/a.h": "", "inc/b.h": "//"})
    assert recipe_of(tmp_path / "src", "-I../inc", "-DN=1").hash[:16] == "a6acc757d93388bd"


def test_a_name_that_is_not_utf8_is_refused(tmp_path):
    write(tmp_path, {"k.cu": ""})
    with pytest.raises(InputError, match=r"-DN=caf\\xe9 is not UTF-8"):
        recipe_of(tmp_path, "-DN=caf\udce9")


def test_flags_are_part_of_the_revision_but_not_their_spelling(tmp_path):
    write(tmp_path, {"k.cu": ""})
    assert recipe_of(tmp_path, "-DN=1").hash == recipe_of(tmp_path, "--define-macro", "N=1").hash
    assert recipe_of(tmp_path, "-DN=1").hash != recipe_of(tmp_path, "-DN=2").hash
    assert recipe_of(tmp_path, "-rdc=true").separate


@pytest.mark.parametrize(("mark", "notices"), [("curand_mtgp32_kernel.h", 1), ("cuda_runtime_api.h", 0)])
def test_a_copy_of_a_cuda_library_is_left_out_with_a_notice(tmp_path, caplog, mark, notices):
    headers = dict.fromkeys(("extra/curand.h", "extra/curand_kernel.h", f"extra/{mark}"), "")
    write(tmp_path, {"k.cu": "#include <curand.h>\n#include <curand_kernel.h>", **headers})
    assert set(recipe_of(tmp_path, "-Iextra").files) == {"k.cu"}
    assert caplog.text.count("Each toolkit's own are used instead") == notices
