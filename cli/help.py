"""The list of commands in --help: in groups, each with its whole first sentence."""

from collections import defaultdict
from typing import Any

from typer.core import TyperGroup

_UNCUT = 1000


class GroupedCommands(TyperGroup):
    """typer groups commands only when it draws with rich, which takes longer to load than all the rest of --help."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = defaultdict(list)
        width = max(map(len, self.commands))
        for name, command in self.commands.items():
            title = getattr(command, "rich_help_panel", None) or "Commands"
            groups[title].append((name.ljust(width), command.get_short_help_str(_UNCUT)))
        for title, rows in groups.items():
            with formatter.section(title):
                formatter.write_dl(rows)
