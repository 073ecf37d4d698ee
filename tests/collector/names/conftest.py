import re
import shutil
import tempfile
from functools import cache
from pathlib import Path

import pytest
from ptxwatch.collector.compilers import compile_command
from real_toolkits import toolkit


@pytest.fixture(scope="session")
def compiled(runner):
    """What ptxas prints for a source of this folder, built from a new path."""

    @cache
    def compile_source(source, release, arch="sm_80", relocatable=False):
        cwd, out = (Path(tempfile.mkdtemp(dir=runner.scratch)) for _ in range(2))
        shutil.copy(Path(__file__).with_name(source), cwd)
        chosen = toolkit(release)
        flags = ["-std=c++17", "--extended-lambda"] if chosen.compiler == "nvcc" else ["-std=c++14"]
        command = compile_command(
            chosen, source=source, arch=arch, flags=flags, cwd=cwd, out=out, relocatable=relocatable, timeout=600
        )
        outcome = runner.run(command)
        assert outcome.succeeded, outcome.output
        return outcome.output

    return compile_source


@pytest.fixture(scope="session")
def symbols(compiled):
    return lambda *build, **options: re.findall(r"Compiling entry function '(.*?)'", compiled(*build, **options))
