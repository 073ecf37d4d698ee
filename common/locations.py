"""Where ptxwatch keeps things."""

import hashlib
import os
from pathlib import Path

from platformdirs import user_cache_path

DATABASE_FILE = "ptxwatch.db"


def cache_folder() -> Path:
    return Path(os.environ.get("PTXWATCH_CACHE") or user_cache_path("ptxwatch")).expanduser().resolve()


def cache_name(identity: str) -> str:
    """A file or folder name for something that is known by any text."""
    return hashlib.sha256(identity.encode()).hexdigest()[:20]


def database_path(given: Path | str | None = None) -> Path:
    return Path(given or os.environ.get("PTXWATCH_DB") or DATABASE_FILE).expanduser().absolute()
