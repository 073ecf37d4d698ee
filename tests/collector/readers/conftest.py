from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import pytest
from ptxwatch.collector.compilers import compile_command, link_command, outputs
from ptxwatch.collector.readers.figures import ModuleOutput
from ptxwatch.db.records import LINKED
from real_toolkits import toolkit

SOURCES = Path(__file__).parent / "sources"


class Compiler:
    """Real compiles, each made once. A source is a file in `sources` or a path."""

    def __init__(self, runner):
        self._runner = runner
        self.whole = cache(lambda *arguments: self._compile(*arguments)[0])
        self.separate = cache(self._separate)

    def _compile(self, spec, arch, source, *flags, relocatable=False):
        path, out = SOURCES / source, Path(mkdtemp(dir=self._runner.scratch))
        command = compile_command(
            toolkit(spec), source=path.name, arch=arch, flags=flags, cwd=path.parent, out=out,
            relocatable=relocatable, timeout=300,
        )  # fmt: skip
        return self._run(path.name, command, out), out / "module.o"

    def _separate(self, spec, arch, *sources):
        compiled = [self._compile(spec, arch, source, relocatable=True) for source in sources]
        out = Path(mkdtemp(dir=self._runner.scratch))
        objects = [path for _, path in compiled]
        command = link_command(toolkit(spec), objects=objects, arch=arch, flags=(), cwd=out, out=out, timeout=300)
        return [output for output, _ in compiled], replace(self._run(LINKED, command, out), ptx=None)

    def _run(self, name, command, out):
        outcome = self._runner.run(command)
        cubin, ptx = outputs(out)
        image = cubin.read_bytes() if outcome.succeeded else None
        return ModuleOutput(name, outcome.output, image, ptx and ptx.read_text())


@pytest.fixture(scope="session")
def compiler(runner):
    return Compiler(runner)
