import pytest
from ptxwatch.evidence.replay.program.symbols import identity


def named(name):
    return f"{len(name)}{name}"


@pytest.mark.parametrize("file", ["k_cu", "long_" * 20 + "cu"])
@pytest.mark.parametrize("ending", ["3cb51f7b", "3cb51f72", "3cb51f7b_822", "main"])
@pytest.mark.parametrize("outer", ["", "2ns", "3ns2", "2v1", "5ns100"])
@pytest.mark.parametrize("is_static", [False, True])
def test_a_symbol_in_an_anonymous_namespace_is_the_same_from_every_build(file, ending, outer, is_static):
    module = f"_2b4ca066_{len(file)}_{file}_{ending}"
    internal = named(f"_INTERNAL{module}") if is_static else ""
    symbol = f"_ZN{internal}{outer}{named(f'_GLOBAL__N_{module}')}4stepE"
    assert identity(symbol) == f"_ZN{outer}12_GLOBAL__N_14stepE"
