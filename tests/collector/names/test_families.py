"""Library kernels, from real builds under several versions of CUB."""

from collections import Counter

import pytest
from ptxwatch.collector.names import kernel_name

RELEASES = ["12.0", "12.9", "latest"]
IN_EVERY_RELEASE = {
    "cub::EmptyKernel",
    "cub::DeviceScanInitKernel<float>",
    "cub::DeviceScanKernel<float, plus, offset32>",
    *(
        f"cub::{kernel}<{job}, offset32>"
        for kernel in ("DeviceReduceKernel", "DeviceReduceSingleTileKernel")
        for job in ("int, plus", "unsigned int, plus", "float, app::Blend<2>", "float, app::Blend<3>")
    ),
}


@pytest.mark.parametrize("release", RELEASES)
def test_each_kernel_has_a_family_of_its_own_that_survives_the_release(symbols, release):
    names = [kernel_name(symbol) for symbol in symbols("library.cu", release, "sm_80")]
    assert max(Counter(name.family for name in names).values()) == 1
    assert {name.family for name in names} >= IN_EVERY_RELEASE
    assert {name.brief for name in names} >= IN_EVERY_RELEASE


def test_the_families_are_needed(symbols):
    old, new = (
        {kernel_name(symbol).full for symbol in symbols("library.cu", each, "sm_80")} for each in ("12.9", "latest")
    )
    assert not old & new


def test_the_arch_in_a_namespace_changes_no_name(symbols):
    ampere, hopper = (symbols("library.cu", "12.9", arch) for arch in ("sm_80", "sm_90"))
    assert not set(ampere) & set(hopper)
    assert set(map(kernel_name, ampere)) == set(map(kernel_name, hopper))
