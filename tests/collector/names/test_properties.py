"""Symbols made here, for the inputs that are too many or too odd to compile."""

import string

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ptxwatch.collector.names import function_name, kernel_name
from ptxwatch.collector.names.demangle import MAX_SYMBOL_LENGTH, demangle_kernel
from ptxwatch.collector.names.mangled import without_static_prefix
from ptxwatch.collector.names.naming import _name_of
from ptxwatch.collector.names.syntax import signature_of


def counted(name):
    return f"{len(name)}{name}"


# A type is a template for its mangled form; a build fills in the parts that change.
identifiers = st.sampled_from(["Op", "Op_1", "S1_", "T_", "Particle", "a_very_long_name_" * 4]).map(counted)
scopes = st.sampled_from(["3app", "{anonymous}", "{internal}{anonymous}", "3cub{cub}", "4cuda3std{std}"])
leaves = st.one_of(
    st.sampled_from("ijlfdb"),
    st.builds("N{}{}E".format, scopes, identifiers),
    st.builds("ZN{{internal}}3runEvEUl{}E{}_".format, st.sampled_from("if"), st.sampled_from(["", "0", "1"])),
    st.builds("Z3runvE5Local{}".format, st.sampled_from(["", "_0", "_1", "__10_"])),
)
types = st.recursive(
    leaves,
    lambda inner: st.one_of(
        inner.map("P{}".format),
        st.builds("N{}{}I{}EE".format, scopes, identifiers, st.lists(inner, min_size=1, max_size=3).map("".join)),
    ),
    max_leaves=12,
)
kernels = st.builds(
    "_ZN{}{}I{}EEv{}".format,
    scopes,
    identifiers,
    st.lists(types, min_size=1, max_size=3).map("".join),
    st.sampled_from(["v", "T_", "i", "PT_", "Pi"]),
)


@st.composite
def builds(draw):
    file = draw(st.text(string.ascii_letters + string.digits + "_", min_size=1, max_size=20))
    module = f"_{draw(st.integers(0, 2**32 - 1)):08x}_{len(file)}_{file}_{draw(st.integers(0, 2**32 - 1)):08x}"
    cub = draw(st.sampled_from(["CUB_200500_800_NS", "CUB_300001_SM_900", "_V_300200_SM_750_1200"]))
    parts = {"anonymous": f"_GLOBAL__N_{module}", "internal": f"_INTERNAL{module}", "cub": cub}
    parts["std"] = draw(st.sampled_from(["__3", "__4"]))
    prefix = draw(st.sampled_from(["", f"__nv_static_{len(module)}_{module}_"]))
    return lambda kernel: prefix + kernel.format(**{key: counted(name) for key, name in parts.items()})


def same_entity(kernel):
    return kernel.replace("{internal}", "")


@given(kernels, builds(), builds())
def test_a_name_does_not_depend_on_the_build(kernel, one, other):
    name = kernel_name(one(kernel))
    assert name == kernel_name(other(kernel))
    assert not name.full.startswith("_Z")


@given(st.lists(kernels, min_size=2, max_size=8, unique_by=same_entity), builds())
def test_different_kernels_have_different_names(module, build):
    names = [kernel_name(build(kernel)) for kernel in module]
    assert len({name.full for name in names}) == len({name.short for name in names}) == len(module)
    assert all(len(name.brief) <= 100 and len(name.short) <= 100 for name in names)


@given(kernels, builds(), st.integers(1, 400), st.text("_ZNEIS0123<>(), :$é\0", max_size=6))
def test_a_damaged_symbol_still_gets_a_name(kernel, build, cut, tail):
    symbol = build(kernel)[:cut] + tail
    name = kernel_name(symbol)
    assert name.full
    assert all(0 < len(text) <= 100 for text in (name.brief, name.short, function_name(symbol)))


@given(kernels, builds())
def test_a_plain_name_is_what_parsing_gives(kernel, build):
    symbol = without_static_prefix(build(kernel))
    assert kernel_name(symbol) == _name_of(signature_of(demangle_kernel(symbol)))


def test_a_cut_off_symbol_shows_what_can_be_read():
    assert kernel_name("_ZN2ns4gemmIfLi1").brief == "ns::gemm<...>"


def test_local_classes_of_one_name_are_numbered():
    symbols = ["_Z5applyIZ3runvE2OpEvT_", "_Z5applyIZ3runvE2Op_0EvT_", "_Z5applyIZ3runvEN2Op2InE_0EvT_"]
    briefs = [kernel_name(symbol).brief for symbol in symbols]
    assert briefs == ["apply<run::Op>", "apply<run::Op#2>", "apply<run::Op::In#2>"]


def test_each_form_of_the_extended_lambda_wrapper_gives_one_name():
    tag = "11__nv_dl_tagIPFvPiEXadL_Z3runPiEELj2EE"
    wrappers = [f"17__nv_dl_wrapper_tI{tag}JiEE", *(f"18__nv_hdl_wrapper_tI{'Lb0E' * n}{tag}FiiEJEE" for n in (2, 3))]
    assert {kernel_name(f"_Z5applyI{each}EvT_").full for each in wrappers} == {
        "apply<run(int*)::extended_lambda#2>(T1)"
    }


def doubling(levels):
    """k<Add<E, E>>, where E is the same again: the text doubles with each level."""
    digits = string.digits + string.ascii_uppercase
    numbers = [(digits[n // 36] if n >= 36 else "") + digits[n % 36] for n in range(1, levels + 1)]
    return "_Z1kI3AddI" + "S0_I" * (levels - 1) + "1V" + "".join(f"S{n}_E" for n in numbers) + "Evv"


@pytest.mark.parametrize(
    "symbol",
    [doubling(60), "_Z1kI" + "P" * (MAX_SYMBOL_LENGTH - 100) + "iEvv", "_Z1kI" + "1AI" * 300_000 + "i" + "E" * 300_001],
    ids=["doubling", "deep", "long"],
)
def test_a_huge_symbol_gets_a_short_name_of_its_own(symbol):
    name, overload = kernel_name(symbol), kernel_name(symbol[:-1] + "i")
    assert name.brief.startswith("k<")
    assert len(name.short) <= 100
    assert name.short != overload.short


def test_doubling_within_the_limit_is_read():
    assert kernel_name(doubling(2)).full == "k<Add<Add<V, V>, Add<V, V>>>()"
    assert kernel_name(doubling(12)).full.count("V") == 2**12


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_ZN37_INTERNAL_270ca458_7_lang_cu_783bf47f39_GLOBAL__N__270ca458_7_lang_cu_783bf47f5tableE", "table"),
        ("__nv_static_28__270ca458_7_lang_cu_783bf47f_table", "table"),
        ("$_Z6kernelPi$_ZN2ns6helperIfEEPT_i", "ns::helper<float>"),
        ("_ZNK3app2OpclEi", "app::Op::operator()"),
        ("_ZN3appltERKNS_1AES2_", "app::operator<"),
        ("_ZZ3runPiENKUliE0_clEi", "run::lambda#2::operator()"),
        ("__internal_trig_reduction_slowpathd", "__internal_trig_reduction_slowpathd"),
    ],
)
def test_function_name(symbol, name):
    assert function_name(symbol) == name
