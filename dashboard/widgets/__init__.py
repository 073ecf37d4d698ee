"""The pieces that pages are made of. A string given to any of them stays text."""

from .blocks import blocks, listing
from .controls import button, controls, copy_button, search, select, tabs
from .graph import graph, plot_text
from .layout import card, columns, empty, facts, heading, note, stale, stats
from .tables import Column, Window, csv_link, pager, plain_table, table, window_of
from .text import badge, clip, figure, link, muted, name, sentence, toolkit_heading, when

__all__ = [
    "Column",
    "Window",
    "badge",
    "blocks",
    "button",
    "card",
    "clip",
    "columns",
    "controls",
    "copy_button",
    "csv_link",
    "empty",
    "facts",
    "figure",
    "graph",
    "heading",
    "link",
    "listing",
    "muted",
    "name",
    "note",
    "pager",
    "plain_table",
    "plot_text",
    "search",
    "select",
    "sentence",
    "stale",
    "stats",
    "table",
    "tabs",
    "toolkit_heading",
    "when",
    "window_of",
]
