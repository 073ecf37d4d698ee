import csv
import io
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from ptxwatch.common.blocks import (
    Facts,
    Heading,
    Item,
    ItemList,
    Listing,
    Paragraph,
    Table,
    to_html,
    to_markdown,
    to_plain,
    to_terminal,
)
from ptxwatch.common.text import write_csv


def each_block_with(text):
    return [
        Heading(text),
        Paragraph(text),
        Table(text, [text], [[text]]),
        Listing(text, text),
        ItemList(text, [Item(text, [text]), Item(text, label=text)]),
        Facts([(text, text)]),
    ]


@pytest.mark.parametrize("render", [to_terminal, to_markdown, to_plain, to_html])
def test_no_control_code_comes_through(render):
    text = render(each_block_with("red\x1b[31m\x07\x9b\u202e\udcff"))
    assert text.lower().count("red") == 14
    assert text.replace("\n", "").isprintable()


def test_a_spreadsheet_gets_no_formula_and_no_control_code():
    out = io.StringIO()
    write_csv([{"=a": "=1+1", "b": "x\x1b[2J", "c": -1}], ["=a", "b", "c"], out)
    assert list(csv.reader(out.getvalue().splitlines())) == [["'=a", "b", "c"], ["'=1+1", "x\ufffd[2J", "-1"]]


@pytest.mark.parametrize("text", ["k<a|b>(int*)", "- x", "+ x", "1. x", "12) x", "---", "[a](b) ``` <b>", "12.9"])
def test_markup_in_a_name_changes_no_structure(text):
    markdown = MarkdownIt().enable("table")
    for render in (lambda blocks: markdown.render(to_markdown(blocks)), to_html):
        assert unescape(render(each_block_with(text))) == render(each_block_with("NAME")).replace("NAME", text)
        assert render(each_block_with(text)).count("<") == render(each_block_with("NAME")).count("<")


def test_a_line_break_in_a_name_starts_no_line_in_a_log():
    blocks = [block for block in each_block_with("a\n::error::b") if not isinstance(block, Listing)]
    assert not [line for line in to_terminal(blocks).splitlines() if line.lstrip().startswith("::")]


def test_a_table_that_fits_has_a_line_for_each_row():
    table = Table("Title", ["kernel", "spill stores"], [["a b", 1200], ["c", None]])
    assert to_terminal([table]).splitlines() == [
        "Title",
        "kernel      spill stores",
        "--------  --------------",
        "a b                 1200",
        "c                      -",
    ]


sentences = st.lists(st.text("abc-,:", min_size=1, max_size=20), min_size=1, max_size=20).map(" ".join)


@given(st.lists(st.tuples(sentences, st.integers(0, 10**6), sentences, sentences), min_size=1, max_size=3))
def test_a_table_fits_and_keeps_every_word_whole(rows):
    lines = to_terminal([Table("", ["kernel", "spill stores", "change", "why"], rows)]).splitlines()
    assert max(map(len, lines)) <= 100
    rule = next(index for index, line in enumerate(lines) if line.startswith("--------"))
    assert sorted(" ".join(lines[rule + 1 :]).split()) == sorted(" ".join(str(c) for r in rows for c in r).split())


names = st.lists(st.text("ab/_", min_size=1, max_size=100), min_size=1, max_size=3).map(" ".join)


@given(
    st.lists(st.tuples(names, sentences, names, names, st.integers(0, 10**6)), min_size=1, max_size=3), st.booleans()
)
def test_a_table_of_long_names_fits_and_keeps_them_whole(rows, is_grid):
    table = Table("", ["id", "change", "kernel", "source", "bytes"], rows, key_columns=4 if is_grid else None)
    _, _, *lines = to_terminal([table]).splitlines()
    assert max(map(len, lines)) <= 100
    assert sorted(" ".join(lines).split()) == sorted(" ".join(str(c) for r in rows for c in r).split())


def test_a_long_name_overhangs_and_its_row_goes_on_below():
    table = Table("", ["id", "kernel", "bytes"], [["a1", "path/" * 5, 64], ["b2", "short", 8], ["c3", "x" * 40, 0]])
    assert to_terminal([table], width=32).splitlines() == [
        "id    kernel      bytes",
        "----  --------  -------",
        "a1    path/path/path/path/path/",
        "                     64",
        "b2    short           8",
        "c3    " + "x" * 26,
        "x" * 14,
        "                      0",
    ]


def test_short_template_arguments_and_a_change_of_figures_stay_on_one_line():
    for padding in range(40):
        cell = "x " * padding + "lu_solve<double, 6> spills 104 -> 164"
        text = to_terminal([Table("", ["change"], [[cell]])], width=30)
        assert "lu_solve<double, 6>" in text
        assert "104 -> 164" in text


def test_a_wide_grid_is_shown_in_parts_that_each_name_their_rows():
    toolkits = [f"12.{minor}:nvrtc" for minor in range(20)]
    grid = Table("", ["kernel", *toolkits], [["flock", *range(20)]], key_columns=1)
    text = to_terminal([grid])
    assert max(map(len, text.splitlines())) <= 100
    shown = {}
    for part in text.split("\n\n"):
        header, _, row = (line.split() for line in part.splitlines())
        assert (header[0], row[0]) == ("kernel", "flock")
        shown |= dict(zip(header[1:], map(int, row[1:]), strict=True))
    assert shown == dict(zip(toolkits, range(20), strict=True))
    assert len(to_terminal([grid], width=300).splitlines()) == 3
