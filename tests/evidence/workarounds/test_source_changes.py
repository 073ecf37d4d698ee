import pytest
from ptxwatch.evidence.rebuild.edits import edited
from ptxwatch.evidence.syntax.definitions import definitions, reach
from ptxwatch.evidence.syntax.source import Program
from ptxwatch.evidence.workarounds.functions import bounds_changes, global_memory_changes, noinline_changes
from ptxwatch.evidence.workarounds.loops import ROLLED, loop_changes

HD = "#define HD __host__ __device__ __forceinline__\n"


def results(text, changes):
    files = {"k.cu": text.encode()}
    program = Program(files)
    found = [change for each in definitions(program) for change in changes(each, program)]
    return [edited(files, change.edits)["k.cu"].decode() for change in found]


def marked(text):
    """`a«old|new»b` as the text before and after."""
    head, _, rest = text.partition("«")
    change, _, tail = rest.partition("»")
    old, _, new = change.partition("|")
    return head + old + tail, [head + new + tail] if change else []


@pytest.mark.parametrize(
    "text",
    [
        "__device__ void f() {\n  «|#pragma unroll 1\n  »for (;;) g();\n}",
        "\ufeff__device__ void f() {\r\n\t«|#pragma unroll 1\r\n\t»while (a) g();\r\n}",
        "__device__ void f() {\n  if (a)\n«#pragma unroll 4|#pragma unroll 1» // x\n  for (;;) g();\n  else h();\n}",
        '__device__ void f() { if (a) «|_Pragma("unroll 1") »do g(); while (b); else h(); }',
        '__device__ void f() { «_Pragma("unroll")|_Pragma("unroll 1")» for (int x : xs) g(); }',
        '#define UNROLL _Pragma("unroll")\n__device__ void f() {\n«UNROLL|_Pragma("unroll 1")»\nfor (;;) g(); }',
        "#define P(x) _Pragma(#x)\n#define U(n) P(unroll n)\n"
        '__device__ void f() { «U(4)|_Pragma("unroll 1")» for (;;); }',
        '#define EACH(i) \\\n  «|_Pragma("unroll 1") »for (int i = 0; i < 3; ++i)\n',
        '#define RUN(f) f()\n__device__ void f() { RUN([] {\n«|_Pragma("unroll 1") »for (;;) g();\n}); }',
        HD + "template <int N> struct A { HD int f() const {\n«|#pragma unroll 1\n»for (;;) g(); } };",
        "void host() { for (;;) run([=] __device__ (int i) {\n«|#pragma unroll 1\n»for (;;) g(); }); }",
        "__device__ void f() {\n#pragma unroll 1\nfor (;;) g(); }",
        '__device__ void f() { do { g("for (;;)"); } while (0); /* for (;;) */ }',
        "void host() { for (;;) g(); }",
    ],
)
def test_a_loop_gets_its_pragma(text):
    before, after = marked(text)
    assert results(before, lambda each, program: loop_changes(each, program.macros, ROLLED)) == after


@pytest.mark.parametrize(
    "text",
    [
        "__device__«| __noinline__» int f() { return 1; }",
        "__device__ «__forceinline__|inline __noinline__» int f() { return 1; }",
        "static «__forceinline__|__noinline__» __device__ int f() { return 1; }",
        HD + "template <class T> «HD|__host__ __device__ __noinline__» T A<T>::f() const { return 1; }",
        "struct A { __device__«| __noinline__» float operator()(int) const { return 1; } };",
        "__device__ __noinline__ int f() { return 1; } __global__ void k() {} int host() { return 1; }",
    ],
)
def test_a_device_function_is_kept_from_inlining(text):
    before, after = marked(text)
    assert results(before, lambda each, _: noinline_changes(each)) == after


@pytest.mark.parametrize(
    "text",
    [
        'extern "C" __global__«| __launch_bounds__(256, 4)» void k() {}',
        "__global__ void «__launch_bounds__(T<1, 2>::n, 1)|__launch_bounds__(T<1, 2>::n, 4)» k() {}",
        "__global__ void «__launch_bounds__(1 << B)|__launch_bounds__(1 << B, 4)» k() {}",
        "__global__ void __launch_bounds__(256, 4) k() {}",
    ],
)
def test_launch_bounds_keep_the_threads_that_the_user_wrote(text):
    before, after = marked(text)
    assert results(before, lambda each, _: bounds_changes(each, [(256, 4)], relax=False)) == after


def test_a_constant_moves_to_global_memory_in_every_file():
    files = {"a.h": b"extern __constant__ int t[9];", "a.cu": b"__constant__ int t[9];"}
    (change,) = global_memory_changes(definitions(Program(files)))
    assert edited(files, change.edits) == {"a.h": b"extern __device__ int t[9];", "a.cu": b"__device__ int t[9];"}


def test_reach_follows_macros_members_and_operators():
    text = b"""
        #define CALL(x) helper(x)
        namespace n { __device__ int helper(int) { return 1; } __device__ int other() { return 2; } }
        struct Used { __device__ int operator()() { return CALL(1); } __device__ int idle() { return other(); } };
        struct Unused { __device__ int operator+() { return other(); } };
        __global__ void k() { Used()(); }
    """
    reached = reach(definitions(Program({"k.cu": text})), [b"k"])
    assert [each.label for each in reached] == ["k", "Used", "operator()", "CALL", "helper"]


def test_rolling_a_loop_that_its_author_unrolled_has_a_price():
    program = Program({"k.cu": b"__device__ void f() {\n#pragma unroll\nfor (;;) g();\nfor (;;) h();\n}"})
    (function,) = definitions(program)
    assert [bool(change.price) for change in loop_changes(function, program.macros, ROLLED)] == [True, False]
