"""Runs only the preprocessing of an nvcc command. `nvcc -E` would leave out the pass over an object's host code."""

import re
from dataclasses import replace

from ...containers.runner import Command, Runner

# #$ PATH=/usr/local/cuda/bin/../nvvm/bin:/usr/bin
_VARIABLE = re.compile(r"^#\$ (PATH|LD_LIBRARY_PATH)=(.*)", re.MULTILINE)
# #$ g++ -D__CUDA_ARCH__=800 -E -x c++ -include "cuda_runtime.h" -m64 "k.cu" -o "out/k.cpp1.ii"
_PREPROCESSING = re.compile(r'^#\$ (.* -E .* -o ".+\.ii") *$', re.MULTILINE)


def preprocess(runner: Runner, command: Command) -> str | None:
    """Leaves the `.ii` files that the command would keep. Returns the preprocessor's messages, or None if it failed."""
    listing = runner.run(replace(command, argv=(*command.argv, "--dryrun")))
    if not (listing.succeeded and (steps := _PREPROCESSING.findall(listing.output))):
        return None
    environment = {**command.env, **dict(_VARIABLE.findall(listing.output))}
    outcome = runner.run(replace(command, argv=("/bin/sh", "-c", " && ".join(steps)), env=environment))
    return outcome.output if outcome.succeeded else None
