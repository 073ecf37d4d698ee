import json

import pytest
from ptxwatch.collector.cases import gather_cases
from ptxwatch.collector.sources.includes import IncludeScanner
from ptxwatch.collector.sources.revision import freeze
from ptxwatch.config.project import load_project


class Tree:
    """A user's project."""

    def __init__(self, root):
        self.root = root
        (root / "build").mkdir(parents=True)

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def database(self, *commands, settings=""):
        """Each command is a file under the root and a text or a list of arguments."""
        entries = [
            {"directory": str(self.root / "build"), "file": f"../{file}"}
            | {"command" if isinstance(command, str) else "arguments": command}
            for file, command in commands
        ]
        self.write({file: "" for file, _ in commands if not (self.root / file).exists()})
        table = f'[compile_commands]\npath = "build/compile_commands.json"\n{settings}'
        self.write({"build/compile_commands.json": json.dumps(entries), "ptxwatch.toml": table})

    def cases(self, *names, root=None):
        return gather_cases(*load_project((root or self.root) / "ptxwatch.toml"), names=names)

    def recipes(self, root=None):
        cases = self.cases(root=root)
        return {case.name: freeze(case.sources, case.root, case.separate, IncludeScanner()).recipe for case in cases}


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path / "my project")
