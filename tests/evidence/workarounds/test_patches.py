import subprocess

import pytest
from ptxwatch.evidence.rebuild.edits import Edit, edited
from ptxwatch.evidence.workarounds.patches import unified_diff

TOOLS = [("git", "apply"), ("patch", "-p1", "-i")]


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("k.cu", b"a\nloop\nb\n"),
        ("src/k.cu", b"a\r\nloop\r\nb\r\n"),
        ("k.cu", b"a\r\nb\nloop"),
        ("k.cu", b"\xef\xbb\xbfloop\nb"),
        ("my kernels/größe 2.cu", b"// gr\xf6\xdfe \x0c \r \x85\nloop\n"),
        ('a"b.cu', b"loop\n"),
    ],
)
def test_a_patch_applies_and_keeps_every_other_byte(tmp_path, tool, name, content):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    at = content.index(b"loop")
    edits = [Edit(file=name, start=at, end=at, text=b"pragma\r\n" if b"\r\n" in content else b"pragma\n")]
    patch, folder = unified_diff({name: content}, edits, ".")
    (tmp_path / "fix.patch").write_bytes(patch)
    subprocess.run([*tool, "fix.patch"], cwd=tmp_path / folder, check=True, stdin=subprocess.DEVNULL)
    assert path.read_bytes() == edited({name: content}, edits)[name]


@pytest.mark.parametrize(
    ("name", "path", "folder"),
    [("app/src/k.cu", b"src/k.cu", "."), ("lib/a.h", b"lib/a.h", ".."), ("_external/1/x/a.h", b"x/a.h", "_external/1")],
)
def test_paths_are_the_users_and_never_climb(name, path, folder):
    patch, found = unified_diff({name: b"a\n"}, [Edit(file=name, start=0, end=1, text=b"b")], "app")
    assert (patch.splitlines()[0], found) == (b"--- a/" + path, folder)
