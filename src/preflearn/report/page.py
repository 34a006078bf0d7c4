"""One self-contained HTML page. Every piece of text is escaped here, and nowhere else."""

import base64
import html
import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files

from matplotlib import rc_context
from matplotlib.figure import Figure

from preflearn.support.text import printable
from preflearn.support.text_table import TextTable

# The page can load nothing and run nothing, whatever the names in it are.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


@dataclass(frozen=True)
class Plot:
    """A picture: the function that draws it on the axes given as `ax`, and its size in inches."""

    draw: Callable[..., object]
    height: float
    width: float = 8.0


@dataclass(frozen=True)
class Section:
    """A heading over paragraphs, tables and plots."""

    heading: str
    parts: Sequence[str | TextTable | Plot]


@dataclass(frozen=True)
class Report:
    """What was found, in plain words, and the sections that show it."""

    title: str
    finding: Sequence[str]
    sections: Sequence[Section]


def render(report: Report, *, notes: Sequence[str], making: dict[str, str]) -> str:
    """Give the page, ending with the notes on the data and how it was made."""
    style = files("preflearn.report").joinpath("page.css").read_text(encoding="utf-8")
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        _element("title", report.title),
        f"<style>\n{style}</style>\n</head>\n<body>\n<main>",
        _element("h1", report.title),
        '<div class="finding">',
        *(_element("p", sentence) for sentence in report.finding),
        "</div>",
    ]
    for section in report.sections:
        lines.append(_element("h2", section.heading))
        lines += [_part(part, section.heading) for part in section.parts]
    if notes:
        lines += ["<h2>Notes on the data</h2>\n<ul>", *(_element("li", n) for n in notes), "</ul>"]
    lines.append("<h2>How this was made</h2>\n<dl>")
    lines += [_element("dt", term) + _element("dd", value) for term, value in making.items()]
    return "\n".join([*lines, "</dl>\n</main>\n</body>\n</html>\n"])


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{html.escape(printable(text))}</{tag}>"


def _part(part: str | TextTable | Plot, heading: str) -> str:
    if isinstance(part, str):
        return _element("p", part)
    if isinstance(part, TextTable):
        return f'<div class="table" tabindex="0">{part.to_html()}</div>'
    source = f"data:image/svg+xml;base64,{base64.b64encode(_svg(part)).decode()}"
    return f'<img alt="Plot: {html.escape(printable(heading))}" src="{source}">'


def _svg(plot: Plot) -> bytes:
    """Draw with text left as text, so that the reader's browser finds a font for any script."""
    drawn = io.BytesIO()
    settings = {"svg.fonttype": "none", "svg.hashsalt": "preflearn"}
    with rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(plot.width, plot.height), layout="constrained")
        plot.draw(ax=figure.add_subplot())
        figure.savefig(drawn, format="svg", metadata=dict.fromkeys(("Date", "Creator")))
    return drawn.getvalue()
