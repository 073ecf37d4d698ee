import pytest
from ptxwatch.common.errors import InputError
from ptxwatch.common.text import markdown_text
from ptxwatch.config.project import load_project
from ptxwatch.config.settings import Thresholds


def load(tmp_path, text):
    path = tmp_path / "ptxwatch.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_project(path)[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("toolkit = 1", "unknown key 'toolkit'. Nearest: toolkits"),
        ("[cases.a]\nblocksize = 1", r"in \[cases.a\]: unknown key 'blocksize'. Nearest: block_size"),
        ("[cases.a.variants.b]\nmacro = 1", "Nearest: macros"),
        ("[thresholds]\nwarps = 1", "Valid: warps_lost"),
        ("[cases.a]\nblock_size = 2048", "cases.a.block_size: .* 1024, not 2048"),
        ("archs = ['hopper']", "archs: 'hopper' is not an arch"),
        ("archs = [", "not valid TOML"),
        ("archs = " + "[" * 5000, "nested too deeply|not valid TOML"),
        ("archs = []".encode("utf-16"), "Save it as UTF-8"),
        ("#" * 2**21, "larger than the limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_numbers_mean_what_was_typed(tmp_path):
    project = load(tmp_path, "toolkits = [12.10, '13.0']\narchs = [8.0, 90, 'SM120']\ntimeout = 1.5")
    assert (project.toolkits, project.archs) == (("12.10", "13.0"), ("sm_80", "sm_90", "sm_120"))
    assert project.timeout == 1.5


def test_a_cases_thresholds_lie_over_the_projects(tmp_path):
    project = load(tmp_path, "thresholds = {warps_lost = 0.5, local_growth = 1}\ncases.a.thresholds.warps_lost = 0.1")
    assert project.cases["a"].thresholds.over(project.thresholds) == Thresholds(warps_lost=0.1, local_growth=1)


def test_markdown_stays_text():
    assert markdown_text("a_b<T> | *x* [l](u) @me\n_y_ 1 -> 2") == r"a_b\<T\> \| \*x\* \[l\](u) \@me \_y\_ 1 -> 2"
