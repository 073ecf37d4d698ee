"""A build gets a newer gcc where its standard needs one."""

from dataclasses import replace

import pytest
from ptxwatch.collector.build.compile import build
from ptxwatch.db.blobs import content_hash
from ptxwatch.db.recipe import Recipe, Unit
from real_toolkits import toolkit

KERNEL = "__global__ void k(float *x) { *x = 1; }\n"
NEEDS_23 = "static_assert(__cplusplus > 202002);\n"


def built(runner, folder, under, std, text):
    (folder / "k.cu").write_text(text + KERNEL)
    recipe = Recipe((Unit("k.cu", (f"-std={std}",)),), {"k.cu": content_hash((folder / "k.cu").read_bytes())})
    return build(runner, recipe, folder, under, "sm_80")


@pytest.mark.parametrize(
    ("spec", "std", "text", "status", "gcc"),
    [
        ("latest", "c++23", NEEDS_23, "ok", 14),
        ("12.6", "c++20", "#include <format>\n", "ok", 13),
        ("12.0", "c++20", "#include <format>\n", "unsupported", 11),
        ("12.6", "c++20", "", "ok", 11),
        ("12.6", "c++17", "#include <format>\n", "failed", 11),
    ],
)
def test_the_gcc_follows_what_the_build_needs(runner, tmp_path, spec, std, text, status, gcc):
    compiled = built(runner, tmp_path, toolkit(spec), std, text)
    assert (compiled.result.status, compiled.result.std) == (status, std)
    assert compiled.toolkit.host_compiler_used.startswith(f"gcc {gcc}.")
    assert compiled.result.host_compiler == (None if gcc == 11 else compiled.toolkit.host_compiler_used)
    assert not compiled.result.reads.foreign


def test_a_standard_that_the_users_own_gcc_lacks_is_not_recorded(runner, tmp_path):
    real = toolkit("latest")
    own = replace(real, source="path", folders=real.folders[:1])
    assert built(runner, tmp_path, own, "c++23", "static_assert(__cplusplus == 201703);\n").result.std == "c++17"
