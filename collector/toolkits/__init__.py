"""CUDA toolkits: naming them, getting them, and proving that they compile."""

from ..compilers import Toolkit
from .install import download_size, download_sizes, obtain, remove
from .specs import installed_under, obtainable, resolve, with_bridge
from .store import installed
from .wanted import Wanted

__all__ = [
    "Toolkit",
    "Wanted",
    "download_size",
    "download_sizes",
    "installed",
    "installed_under",
    "obtain",
    "obtainable",
    "remove",
    "resolve",
    "with_bridge",
]
