"""What holds the tree together."""

import ast
import re
import subprocess
import sys
import tomllib
from collections import defaultdict
from graphlib import TopologicalSorter
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import typer
from markdown_it import MarkdownIt
from ptxwatch.analysis.findings import analyse
from ptxwatch.cli.main import app
from ptxwatch.collector.cluster import worker_fingerprint

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LAYERS = [
    "common",
    "config",
    "db",
    "containers",
    "collector",
    "analysis",
    "evidence",
    "jobs",
    "api",
    "dashboard",
    "cli",
]
PACKAGES = {
    "collector": "corpus names readers sources compile_commands git compilers toolkits build imports cluster",
    "analysis": "rules findings compare kernels",
    "evidence": "syntax rebuild lines diff blame workarounds reduce timing replay investigate bundle",
    "jobs": "run check nightly upgrade",
}


def imports_of(path):
    """Each as the parts of its name after `ptxwatch`. The last may be a name inside a module."""
    package = ["ptxwatch", *path.relative_to(ROOT).parts[:-1]]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else []
            names = [[*base, *filter(None, (node.module or "").split(".")), alias.name] for alias in node.names]
        else:
            names = [alias.name.split(".") for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name[1:] for name in names if name[0] == "ptxwatch")


def layers_reached_from(paths):
    reached, waiting = set(), list(paths)
    while waiting:
        if (path := waiting.pop()) not in reached and path.is_file():
            reached.add(path)
            for name in imports_of(path):
                stems = [ROOT.joinpath(*name[:length]) for length in range(1, len(name) + 1)]
                waiting += [file for stem in stems for file in (stem / "__init__.py", stem.with_suffix(".py"))]
    return {path.relative_to(ROOT).parts[0] for path in reached}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_up_the_list(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    paths = (ROOT / layer).rglob("*.py")
    assert [(path, name) for path in paths for name in imports_of(path) if name[0] not in allowed] == []


@pytest.mark.parametrize("layer", PACKAGES)
def test_imports_point_up_the_list_between_a_folders_packages(layer):
    """A lone module may stand anywhere in the order. CycleError names the packages that break it."""
    order = PACKAGES[layer].split()
    assert {path.name for path in (ROOT / layer).glob("[!_]*") if any(path.rglob("*.py"))} <= set(order)
    needs = defaultdict(set, {later: {earlier} for earlier, later in pairwise(order)})
    for path in (ROOT / layer).rglob("*.py"):
        own = path.relative_to(ROOT / layer).parts[0].removesuffix(".py")
        needs[own] |= {name[1] for name in imports_of(path) if name[0] == layer} - {own}
    TopologicalSorter(needs).prepare()


def test_every_folder_of_code_is_installed_checked_and_put_into_the_image():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} - {"tests", "benchmarks"} == set(LAYERS)
    tools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]
    assert tools["setuptools"]["package-dir"] == {f"ptxwatch.{layer}": layer for layer in LAYERS}
    assert set(LAYERS) <= set(tools["pyright"]["include"])
    assert {f"!{layer}" for layer in LAYERS} <= set((ROOT / ".dockerignore").read_text().split())


def test_stored_findings_go_stale_with_any_code_that_judges():
    assert layers_reached_from([ROOT / "analysis/findings/analyse.py"]) <= {folder.name for folder in analyse._JUDGING}
    assert all(folder.is_dir() for folder in analyse._JUDGING)


def test_a_worker_must_share_all_the_code_that_builds():
    assert layers_reached_from((ROOT / "collector/cluster").glob("*.py")) <= set(worker_fingerprint._LAYERS_THAT_BUILD)


def commands(group, prefix="ptxwatch"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def test_every_command_has_an_example_and_a_place_in_the_docs():
    docs = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    everything = dict(commands(typer.main.get_command(app)))
    assert [name for name, command in everything.items() if name not in command.help.partition("Example")[2]] == []
    assert [name for name in everything if name not in docs] == []


def test_every_option_is_in_the_docs():
    documented = set(re.findall(r"--?[\w-]+", " ".join(page.read_text() for page in PAGES)))
    options = [
        p.opts + p.secondary_opts for _, command in commands(typer.main.get_command(app)) for p in command.params
    ]
    assert [names for names in options if names[0].startswith("-") and documented.isdisjoint(names)] == []


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors(page):
    headings = (text.content for opening, text in pairwise(tokens(page)) if opening.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_and_anchor_resolves_and_the_readme_leads_to_every_page():
    broken, from_readme = [], set()
    for page in PAGES:
        for part in (part for token in tokens(page) for part in token.children or ()):
            link = urlsplit(part.attrs.get("href") or part.attrs.get("src") or "")
            if link.scheme or not link.geturl():
                continue
            target = (page.parent / link.path).resolve() if link.path else page
            if not target.exists() or (link.fragment and link.fragment not in anchors(target)):
                broken.append((page.name, link.geturl()))
            if page.name == "README.md":
                from_readme.add(target)
    assert broken == []
    assert set(PAGES[1:]) <= from_readme


def test_help_loads_no_heavy_library():
    program = "import sys, ptxwatch.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-I", "-c", program], capture_output=True, text=True, check=True)
    assert not {"sqlalchemy", "pandas", "dash", "pydantic", "rattler", "docker"} & set(loaded.stdout.split())
