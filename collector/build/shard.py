"""Splits a matrix over machines that share nothing but the configuration."""

import re
from dataclasses import dataclass

from ...common.errors import InputError
from ...db.recipe import digest


@dataclass(frozen=True)
class Shard:
    index: int
    """From 1."""
    count: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        # 2/4
        match = re.fullmatch(r"\s*(\d{1,4})\s*/\s*(\d{1,4})\s*", text, re.ASCII)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(f"cannot read --shard {text!r}. Write I/N with I from 1 to N, as in 2/4.")
        return cls(int(match[1]), int(match[2]))

    def has(self, case: str, variant: str, release: str, compiler: str, arch_position: int) -> bool:
        """A case's builds cost about the same, so dealing its archs out in turn spreads heavy cases evenly.

        Neither the other cases and toolkits nor the database bear on it, so shards cannot disagree.
        """
        start = int(digest(case, variant, release, compiler), 16)
        return (start + arch_position) % self.count == self.index - 1
