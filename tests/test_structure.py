"""What holds the tree together."""

import ast
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import typer
from markdown_it import MarkdownIt
from ptxwatch.cli.main import app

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


def imported_layers(path):
    package = ["ptxwatch", *path.relative_to(ROOT).parts[:-1]]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else []
            names = [[*base, *filter(None, (node.module or "").split(".")), alias.name] for alias in node.names]
        else:
            names = [alias.name.split(".") for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name[1] for name in names if name[0] == "ptxwatch")


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_up_the_list(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    paths = (ROOT / layer).rglob("*.py")
    assert [(path, other) for path in paths for other in imported_layers(path) if other not in allowed] == []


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
