import pytest
from ptxwatch.evidence.reduce.cuts import applied
from ptxwatch.evidence.reduce.hazards import silent_hazards
from ptxwatch.evidence.reduce.text_cuts import comment_cuts, merging_cuts
from ptxwatch.evidence.reduce.tree_cuts import removal_cuts, unreachable_cuts, unwrapping_cuts
from ptxwatch.evidence.syntax.lexing import code_lines
from ptxwatch.evidence.syntax.source import Program


def outcomes(text, cuts):
    files = {"k.cu": text}
    return [applied(files, cut)["k.cu"] for cut in cuts(Program(files))]


def test_comments_are_not_code_and_strings_are_not_comments():
    files = {"k.cu": b"// a\r\n\r\nint/* b */x = 1'0; // it's\r\n/* c\r\n*/\r\nauto s = \"//\";"}
    after = applied(files, next(comment_cuts(files)))["k.cu"]
    assert after == b'int x = 1\'0;\r\nauto s = "//";'
    assert code_lines(files["k.cu"]) == code_lines(after) == 2


def test_a_declaration_takes_its_users_and_a_loop_its_pragma():
    text = b"void f() {\n  int a = 1;\n  int b = a;\n#pragma unroll\n  for (;;) {\n    g(b);\n    h();\n  }\n}\n"
    found = outcomes(text, removal_cuts)
    assert b"void f() {\n#pragma unroll\n  for (;;) {\n    h();\n  }\n}\n" in found
    assert b"void f() {\n  int a = 1;\n  int b = a;\n}\n" in found


def test_an_unwrapped_body_is_indented_anew():
    text = b"void f() {\n  if (a) {\n    g();\n    h();\n  }\n}\n"
    assert outcomes(text, unwrapping_cuts) == [b"void f() {\n  g();\n  h();\n}\n"]


def test_a_template_kernel_keeps_what_instantiates_it():
    kept = b"template <int N> __global__ void k() {}\nvoid launch() { k<4><<<1, 1>>>(); }\n"
    text = b"struct Idle { int a; };\n__global__ void other() {}\n" + kept
    assert outcomes(text, lambda program: unreachable_cuts(program, "void k<4>()"))[0] == kept


def test_a_header_is_merged_into_its_user():
    files = {"k.cu": b'#include "x/a.h"\nint b;\n', "x/a.h": b"\xef\xbb\xbf#pragma once\nint a;"}
    assert applied(files, next(merging_cuts(files, ["k.cu"]))) == {"k.cu": b"int a;\nint b;\n"}


@pytest.mark.parametrize(
    ("body", "is_hazard"),
    [
        ("float a[4]; a[n] = 1; *p = a[0];", False),
        ("float a[4] = {}; *p = a[0];", False),
        ("float a[4]; fill(a); *p = a[0];", False),
        ("float a[4]; a[0] += 1; *p = sqrtf(a[n]);", True),
        ("__shared__ float a[4][4]; *p = a[n][0];", True),
        ("while (n) { *p += 1; --n; }", False),
        ("for (int i = 0; i < n; ++i) *p += 1;", False),
        ("while (n) { *p += 1; }", True),
    ],
)
def test_hazards_that_compilers_do_not_warn_of(body, is_hazard):
    program = Program({"k.cu": f"__global__ void k(float* p, int n) {{ {body} }}".encode()})
    assert bool(silent_hazards(program)) == is_hazard
