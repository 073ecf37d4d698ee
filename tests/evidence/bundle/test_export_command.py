"""One real export under NVRTC, by a user with a home, a name and a secret, who has edited the source since."""

import csv
import hashlib
import json
import re
import shutil
import subprocess
import zipfile
from types import SimpleNamespace

import pytest
from bundles import NEW, repro, root, texts, unpacked, write
from command_line import ptxwatch, rows
from ptxwatch.common.errors import InputError
from ptxwatch.common.locations import cache_folder
from ptxwatch.evidence.bundle.archive import unpack
from ptxwatch.evidence.bundle.export import export
from ptxwatch.evidence.rebuild.observation import Observation
from ptxwatch.evidence.reduce import Reduction

USER, SECRET = "zebedee", "tok-5f3a9c1e77d04b"
KERNEL = """\
// Kept in {home}/work. <script>alert(1)</script>
#include "{home}/lib/width.cuh"
#include "scale.cuh"
__global__ void blend(float* out, const float* in, int n) {{
    float sums[WIDTH];
    for (int k = 0; k < WIDTH; ++k) sums[k] = in[k];  // proprietary_recipe
    #pragma unroll 1
    for (int i = 0; i < n; ++i)
        for (int k = 0; k < WIDTH; ++k) sums[k] = sums[k] * in[i] + SCALE;
    for (int k = 0; k < WIDTH; ++k) out[k] = sums[k];
    int proprietary_unused;
}}
#ifdef ODD
#endif
__device__ char where[] = BUILT_IN "/" TOKEN;
"""


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    home = tmp_path_factory.mktemp("people") / USER
    work = home / "work"
    kernel = KERNEL.format(home=home)
    width = NEW.format(1103) + "#define WIDTH (NEW ? 72 : 4)\n"
    files = {"lib/width.cuh": width, "inc/scale.cuh": "#define SCALE 2.0f\n", "inc/unrelated.cuh": "// not for NVIDIA"}
    write(home, files | {"work/=it's a k.cu": kernel})
    env = {"HOME": str(home), "USER": USER, "API_TOKEN": SECRET, "PTXWATCH_CACHE": str(cache_folder())}
    flags = f"""-lineinfo -I{home}/inc '-DBUILT_IN="{work}"' '-DTOKEN="{SECRET}"'"""
    flags += " '-DODD=; touch $PLANTED ;'"
    toolkits = ["--toolkit=11.2", "--toolkit=11.3", "--arch=sm_80", "--block-size=256"]
    ptxwatch("run", "=it's a k.cu", f"--flags={flags}", *toolkits, cwd=work, env=env)
    (finding,) = rows("findings", cwd=work)
    write(work, {"=it's a k.cu": "edited since", "bug.zip": "an earlier export"})
    done = ptxwatch("export", finding["id"], "-o", "bug.zip", "--runner=host", cwd=work, env=env)
    unpack(work / "bug.zip", bundle := tmp_path_factory.mktemp("a reader's folder"))
    return SimpleNamespace(
        home=home, work=work, env=env, finding=finding, said=done, bundle=bundle, files=texts(bundle)
    )


def test_the_report_has_the_numbers_and_the_answers(exported):
    sides = exported.finding["per_arch"][0]
    good, bad = sides["before"]["registers"], sides["after"]["registers"]
    for name in ("REPORT.md", "REPORT.txt", "REPORT.html"):
        report = exported.files[name].replace("&gt;", ">")
        assert f"registers {good} -> {bad} from NVRTC 11.2.152 to 11.3.109 on sm_80" in report
        for words in ("Expected", "First bad", "Newest", "Unaffected", "the front end", "No run time was measured"):
            assert words in report
    assert not any("repro.sh gave" in text for text in exported.files.values())


def test_the_page_is_offline_and_keeps_text_as_text(exported):
    page = exported.files["REPORT.html"]
    assert "<svg" in page and "<script" not in page and not re.search(r"\b(?:src|href)=", page)


def test_figures_are_the_same_in_csv_and_json_and_safe_in_a_spreadsheet(exported):
    table = list(csv.DictReader(exported.files["figures.csv"].splitlines()))
    listed = json.loads(exported.files["figures.json"])
    assert [row["registers"] for row in table] == [str(row["registers"] or "") for row in listed]
    assert listed[1]["registers"] == exported.finding["per_arch"][0]["after"]["registers"]
    assert table[0]["version"] == "11.2.152" and table[0]["case"].startswith("'=")


def test_the_manifest_has_every_file_with_its_hash(exported):
    listed = {each["path"]: each["sha256"] for each in json.loads(exported.files["MANIFEST.json"])["files"]}
    assert set(exported.files) - set(listed) == {"MANIFEST.json", "SHA256SUMS"}
    assert all(hashlib.sha256((exported.bundle / name).read_bytes()).hexdigest() == listed[name] for name in listed)
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=exported.bundle, check=True)
    for side in ("good", "bad"):
        assert {name.rpartition(".")[2] for name in listed if name.startswith(side)} == {"ptx", "sass", "log"}


def test_the_source_is_as_measured_with_only_its_own_headers(exported):
    sources = {name.rpartition("/")[2]: text for name, text in exported.files.items() if name.startswith("source/")}
    assert set(sources) == {"=it's a k.cu", "width.cuh", "scale.cuh"}
    assert "proprietary_recipe" in sources["=it's a k.cu"]
    assert all(name in exported.said.stdout and name in exported.files["REPORT.txt"] for name in sources)


def test_files_and_flags_are_listed_before_it_is_written(exported):
    listed, _, last = exported.said.stdout.partition("Wrote bug.zip")
    assert last and all(each in listed for each in ("scale.cuh", "- -lineinfo", "- -DTOKEN="))
    assert SECRET not in listed


def test_nothing_of_the_machine_is_in_it(exported):
    for private in (USER, SECRET, str(exported.home.parent), str(cache_folder())):
        as_numbers = ", ".join(map(str, private.encode()))
        assert not [name for name, text in exported.files.items() if private in name + text or as_numbers in text]
    with zipfile.ZipFile(exported.work / "bug.zip") as archive:
        assert not archive.comment and not any(each.extra or each.comment for each in archive.infolist())


def test_patches_apply_to_the_bundled_source(exported):
    patches = list(exported.bundle.glob("workarounds/*.patch"))
    assert patches
    for patch in patches:
        subprocess.run(["git", "apply", "--check", patch], cwd=exported.bundle / "source", check=True)


def test_repro_says_yes_and_runs_none_of_the_users_text(exported, tmp_path):
    said = repro(exported.bundle, root("11.2"), root("11.3"), status=0, env={"PLANTED": str(tmp_path / "ran")})
    assert "nvrtc 11.2.152" in said and "nvrtc 11.3.109" in said and "\nREPRODUCED: registers" in said
    assert texts(exported.bundle) == exported.files and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("sides", [("11.2", "11.2"), ("11.3", "11.3"), ("11.3", "11.2")])
def test_repro_says_no_without_a_step_from_good_to_bad(exported, sides):
    assert "NOT REPRODUCED" in repro(exported.bundle, *map(root, sides), status=1)


def test_repro_says_when_it_could_not_run(exported, tmp_path):
    write(tmp_path, {"broken/lib/libnvrtc.so.11.2": "not a library", "empty/README": ""})
    for arguments, why in [
        ([], "give two toolkit folders"),
        ([root("11.2"), tmp_path / "missing"], "there is no folder"),
        ([root("11.2"), tmp_path / "empty"], "holds no compiler"),
        ([root("11.2"), tmp_path / "broken"], "cannot build an empty kernel"),
        (["--reduced", root("11.2"), root("11.3")], "no reduced source"),
    ]:
        assert why in repro(exported.bundle, *arguments, status=2)


def test_repro_finds_nvrtc_as_nvidia_and_pip_lay_it_out(exported, tmp_path):
    for place, spec in (("good/targets/x86_64-linux/lib", "11.2"), ("bad/nvidia/cuda_nvrtc/lib", "11.3")):
        (tmp_path / place).parent.mkdir(parents=True)
        (tmp_path / place).symlink_to(root(spec) / "lib")
    repro(exported.bundle, "good", "bad", cwd=tmp_path, status=0)


def test_repro_fetches_the_measured_packages_with_the_readers_conda(exported, tmp_path):
    conda = f"""#!/bin/sh
        case "$*" in *=11.2.*) from={root("11.2")} ;; *=11.3.*) from={root("11.3")} ;; esac
        mkdir -p "$5" && ln -s "$from/lib" "$5/lib"
    """
    write(tmp_path, {"bin/micromamba": conda})
    (tmp_path / "bin/micromamba").chmod(0o755)
    repro(exported.bundle, "--fetch", tmp_path / "toolkits", env={"PATH": f"{tmp_path}/bin:/usr/bin:/bin"}, status=0)
    assert "://" not in exported.files["repro.sh"]


def test_without_source_there_is_no_source_text_and_the_ptx_reproduces(exported, tmp_path):
    arguments = ["export", exported.finding["id"], "--no-source", "-o", tmp_path / "ptx.zip", "--runner=host"]
    done = ptxwatch(*arguments, cwd=exported.work, env=exported.env)
    unpack(tmp_path / "ptx.zip", tmp_path / "ptx")
    files = texts(tmp_path / "ptx")
    assert not [name for name in files if name.startswith(("source", "reduced", "workarounds"))]
    assert "proprietary_unused" in "".join(text for name, text in exported.files.items() if name.endswith(".log"))
    for words in (
        "proprietary",
        "sums[",
        "WIDTH",
        "SCALE",
        "PLANTED",
        USER,
        SECRET,
        ", ".join(map(str, SECRET.encode())),
    ):
        assert not [name for name, text in files.items() if words in text]
    assert "still reveal" in files["REPORT.md"] and "still reveal" in done.stderr
    assert "ptxas 12.0.76" in repro(tmp_path / "ptx", root("12.0"), root("12.0"), status=0)


@pytest.mark.parametrize("output", ["missing/bug.zip", ".", "ptxwatch.db", "x" * 300])
def test_a_bad_output_path_is_refused_before_any_work(database, tmp_path, output):
    with pytest.raises(InputError, match=r"cannot write|is a folder|not a zip"):
        export(database, "not even looked up", tmp_path / output)


def test_a_reduced_source_is_included_only_if_it_reproduces(exported, tmp_path):
    shutil.copy(exported.work / "ptxwatch.db", tmp_path)
    wish = json.loads(exported.files["repro/expected.json"])["source"]
    good, bad = (
        Observation(status="ok", figures={"registers": count}, symbol=wish["symbols"][0])
        for count in wish["figures"]["registers"]
    )
    name = "=it's a k.cu"
    body = re.sub(r"(?m)^(?:#include|//).*\n", "", exported.files[f"source/{name}"])
    sizes = dict.fromkeys(["lines_before", "lines_after", "code_lines_before", "code_lines_after"], 9)

    def bundle_with(width):
        files = {name: f"{NEW.format(1103)}#define SCALE 2.0f\n#define WIDTH {width}\n{body}".encode()}
        reduction = Reduction(files=files, good=good, bad=bad, change="", out_of_time=False, **sizes)
        return unpacked(tmp_path, "registers", reduction=reduction)

    _, bundle = bundle_with(4)
    assert f"reduced/{name}" not in bundle.files and "left out" in bundle.notes[0]
    place, _ = bundle_with("(NEW ? 72 : 4)")
    assert "The reduced source" in repro(place, "--reduced", root("11.2"), root("11.3"), status=0)
