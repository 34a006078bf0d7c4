"""Reading what we write with other parsers than our own."""

import csv
import io

import fastexcel
import polars as pl
from markdown_it import MarkdownIt


def csv_rows(content, **dialect):
    return list(csv.reader(io.StringIO(content.decode(), newline=""), **dialect))


def sheets(content):
    book = fastexcel.read_excel(content)
    return {name: pl.DataFrame(book.load_sheet(name)) for name in book.sheet_names}


def markdown(content):
    """Give the cells of each table by its heading, and a list's entries as rows. All is text."""
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(content.decode())
    parts = {"": (rows := [])}
    for before, token in zip([None, *tokens], tokens, strict=False):
        assert token.type.partition("_")[0] not in ("html", "code", "fence", "hr", "ordered")
        if token.type in ("tr_open", "paragraph_open"):
            rows.append([])
        elif token.type == "inline":
            assert {child.type for child in token.children} <= {"text"}
            text = "".join(child.content for child in token.children)
            if before.type == "heading_open":
                rows = parts[text] = []
            else:
                rows[-1].append(text)
    return parts
