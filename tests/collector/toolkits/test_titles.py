import pytest
from ptxwatch.common.compilers import toolkit_title
from ptxwatch.db.toolkits import StoredToolkit, in_order


def test_a_title_names_every_compiler_but_nvcc_even_where_the_label_does_not():
    stored = [("11.8.89", "nvrtc"), ("12.0.76", "nvcc"), ("12.0.76", "nvrtc"), ("12.4.1", "clang")]
    toolkits = in_order([StoredToolkit(n, version[:4], version, name) for n, (version, name) in enumerate(stored)])
    assert [toolkit.label for toolkit in toolkits] == ["11.8", "12.0:nvrtc", "12.0", "12.4"]
    assert [toolkit.title for toolkit in toolkits] == ["NVRTC 11.8", "NVRTC 12.0", "12.0", "clang 12.4"]


@pytest.mark.parametrize(("compiler", "title"), [("nvcc", "nvcc 12.0.76"), ("nvrtc", "NVRTC 12.0.76")])
def test_a_full_title_names_nvcc_too(compiler, title):
    assert toolkit_title("12.0.76", compiler) == title
