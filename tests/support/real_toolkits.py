"""Real toolkits for tests, from the user's cache. The first use of each downloads it."""

from functools import cache

from ptxwatch.collector.toolkits import Toolkit, obtain, resolve

NEWEST = "13.5.79"
"""What `latest` means in the tests, whatever NVIDIA has published since. Raise it to try a new release."""


@cache
def toolkit(spec: str) -> Toolkit:
    (wanted,) = resolve([spec])
    return obtain(wanted)
