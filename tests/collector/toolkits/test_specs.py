import platform
import subprocess
import sys

import pytest
from ptxwatch.collector.toolkits import download_size, obtain, obtainable, resolve, with_bridge
from ptxwatch.collector.toolkits.catalogue import Offer
from ptxwatch.collector.toolkits.machine import this_machine
from ptxwatch.collector.toolkits.recipes import contents_of
from ptxwatch.common.errors import InputError, WorkError

pytestmark = pytest.mark.usefixtures("server")


def named(wanted):
    return " ".join(f"{one.compiler}-{one.version}" for one in wanted)


@pytest.mark.parametrize(
    ("specs", "expected"),
    [
        ("12.9", "nvcc-12.9.86"),
        ("12.9.41", "nvcc-12.9.41"),
        ("cuda-12.9 v12.9 CUDA12.9.86 V12.9:nvcc", "nvcc-12.9.86"),
        ("cuda-12.4..cuda-12.9", "nvcc-12.4.131 nvcc-12.9.86"),
        ("latest", "nvcc-13.2.78"),
        ("12.0", "nvcc-12.0.76"),
        ("12.0:nvrtc", "nvrtc-12.0.76"),
        ("12.0.140", "nvrtc-12.0.140"),
        ("11.3 11.3.1 11.3.109 11.3:nvrtc", "nvrtc-11.3.109"),
        ("12.10 12.9.86 12.0 12.9 12.0:NVRTC", "nvrtc-12.0.76 nvcc-12.0.76 nvcc-12.9.86 nvcc-12.10.9"),
        ("12.1..12.9", "nvrtc-12.3.107 nvcc-12.4.131 nvcc-12.9.86"),
        ("12.4..12.9.41", "nvcc-12.4.131 nvcc-12.9.41"),
        ("12.10..", "nvcc-12.10.9 nvcc-13.2.78"),
        ("..11.8", "nvrtc-11.2.152 nvrtc-11.3.109"),
        ("12.4..:nvrtc", "nvrtc-12.4.127 nvrtc-12.9.86"),
        ("default", "nvrtc-11.2.152 nvrtc-11.3.109 nvcc-12.0.76 nvcc-12.4.131 nvcc-12.9.86 nvcc-13.2.78"),
    ],
)
def test_specs(specs, expected):
    assert named(resolve(specs.split())) == expected


def test_all_is_every_release_from_11_1():
    assert [one.label for one in resolve(["all"])] == ["11.2", "11.3", "12.0", "12.3", "12.4", "12.9", "12.10", "13.2"]


def test_every_label_names_its_toolkit():
    every = obtainable()
    assert {"12.9.41", "12.0.140", "12.9:nvrtc"} <= {one.label for one in every}
    assert [resolve([one.label]) for one in every] == [[one] for one in every]


@pytest.mark.parametrize(
    ("spec", "says"),
    [
        ("12.7", "Valid: 11.2, 11.3, 12.0"),
        ("11.0", "Valid: 11.2"),
        ("12.9.5", "12.9 comes as 12.9.86:nvrtc, 12.9.41, 12.9.86"),
        ("11.2:nvcc", "11.2 comes as 11.2.152:nvrtc"),
        ("lastest", "Nearest: latest"),
        ("", "unknown toolkit"),
        ("..", "unknown toolkit"),
        ("9" * 5000, "unknown toolkit"),
        ("14.0..", "unknown toolkit"),
        ("13.0..12.0", "Write it as 12.0..13.0"),
        ("no/such/cuda", "the folder that holds bin/nvcc"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_spec_is_refused_with_choices(spec, says, cache):
    with pytest.raises(InputError, match=says):
        resolve([spec])
    assert [path.name for path in cache.iterdir()] == ["catalogue"]


@pytest.mark.parametrize(
    ("specs", "expected"),
    [
        ("11.3 12.0 12.9", "nvrtc-11.3.109 nvrtc-12.0.76 nvcc-12.0.76 nvcc-12.9.86"),
        ("11.3 12.0:nvrtc 12.0", "nvrtc-11.3.109 nvrtc-12.0.76 nvcc-12.0.76"),
        ("12.0..12.4", "nvcc-12.0.76 nvrtc-12.3.107 nvrtc-12.4.127 nvcc-12.4.131"),
        ("12.0 12.9", "nvcc-12.0.76 nvcc-12.9.86"),
        ("11.3 12.10", "nvrtc-11.3.109 nvcc-12.10.9"),
    ],
)
def test_bridge(specs, expected):
    assert named(with_bridge(resolve(specs.split()))) == expected


def test_a_repeat_lookup_asks_nobody(server):
    script = "import sys, ptxwatch.collector.toolkits as t; t.resolve(['all']); sys.exit('rattler' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert not server.downloads


def test_the_host_compiler_is_counted_once(server):
    subdir = this_machine().conda_subdir
    names = ["cuda-nvcc-impl-12.9.86", "cuda-nvcc-impl-12.4.131", *["libcurand-dev-10.3.10"] * 2]
    paths = [*(f"{subdir}/{name}" for name in [*names, f"gxx_impl_{subdir}-11.4.0"]), f"noarch/sysroot_{subdir}-2.28"]
    assert download_size(resolve(["12.4", "12.9"])) == sum(len(server.files[f"/conda/{p}-0.tar.bz2"]) for p in paths)


def test_the_front_end_from_wheels_is_nvccs_own_and_lands_where_nvcc_looks(tmp_path):
    (wanted,) = resolve(["13.2.51"])
    contents = contents_of(wanted.offers[0])
    assert contents.parts == dict.fromkeys(["nvidia-cuda-crt", "nvidia-cuda-nvcc", "nvidia-nvvm"], "13.2.51")
    contents.fetch(tmp_path, wanted.label)
    assert (tmp_path / "nvvm" / "bin" / "cicc").read_text() == "13.2.51"


def test_arm_takes_the_server_build_and_not_jetsons(server, monkeypatch):
    for number, variant in enumerate(["sbsa", "tegra"]):
        server.add_conda("arm-variant", "1.2.0", "linux-aarch64", build=variant, build_number=number)
        depends = [f"arm-variant * {variant}"]
        server.add_conda("cuda-nvrtc", "12.9.86", "linux-aarch64", depends=depends, build=variant, build_number=number)
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    (package,) = contents_of(Offer("nvrtc", "12.9.86", "conda-forge", "cuda-nvrtc", "12.9.86")).packages
    assert package.url.endswith("/linux-aarch64/cuda-nvrtc-12.9.86-sbsa.tar.bz2")


def test_another_system_is_told_what_to_do(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    (wanted,) = resolve(["12.9"])
    with pytest.raises(WorkError, match=r"this is Darwin.*container"):
        obtain(wanted)


def test_a_limit_hides_later_toolkits(monkeypatch):
    monkeypatch.setenv("PTXWATCH_NEWEST_TOOLKIT", "12.9")
    assert named(resolve(["latest"])) == "nvcc-12.9.86"
    assert obtainable()[-1].release == "12.9"
    with pytest.raises(InputError, match=r"PTXWATCH_NEWEST_TOOLKIT hides those after 12\.9"):
        resolve(["13.2"])
    monkeypatch.setenv("PTXWATCH_NEWEST_TOOLKIT", "new")
    with pytest.raises(InputError, match="must be a version"):
        resolve(["latest"])
