"""The manual's links lead somewhere, and its tutorial does what it shows."""

import os
import re
import subprocess
from pathlib import Path

from command_line import PROGRAM

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
CODE_BLOCK = re.compile(r"^```(?P<language>\w*)\n(?P<text>.*?)^```", re.MULTILINE | re.DOTALL)


def prose(page):
    return CODE_BLOCK.sub("", page.read_text())


def anchors(page):
    titles = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def test_the_contents_list_every_page():
    contents = (ROOT / "docs/README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/[a-z]*.md") if f"({page.name})" not in contents] == []


def test_the_tutorial_runs_as_shown(tmp_path):
    """A block that begins with a comment is the file that it names. In a console block, `...` stands for any text."""
    environment = os.environ | {"PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}"}
    statuses = []
    for block in CODE_BLOCK.finditer((ROOT / "docs/tutorial.md").read_text()):
        if block["language"] != "console":
            file = tmp_path / re.match(r"(?:#|//) (\S+)\n", block["text"])[1]
            file.parent.mkdir(exist_ok=True)
            file.write_text(block["text"])
            continue
        for command, shown in re.findall(r"^\$ (.+)\n((?:(?!\$ ).*\n)*)", block["text"], re.MULTILINE):
            done = subprocess.run(
                command,
                shell=True,
                cwd=tmp_path,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            statuses.append(done.returncode)
            pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("..."))
            assert re.search(pattern, " ".join(done.stdout.split())), f"{command}\n{done.stdout}"
    assert statuses == [0] * (len(statuses) - 1) + [1]
