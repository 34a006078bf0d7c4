"""One self-contained HTML page. Every piece of text is escaped here, and nowhere else."""

import base64
import html
import io
import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from importlib.resources import files

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from preflearn.report.parts import Bars, Block, Grid, Plot, Report, Section
from preflearn.support.text import printable
from preflearn.support.text_table import TextTable

# The page can load nothing and run nothing, whatever the names in it are.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_PLOT_INCHES = 3.6
#: On a phone, a table of more columns than this becomes a list of cards.
_MOST_NARROW_COLUMNS = 3


def render(report: Report, *, notes: Sequence[str], making: dict[str, str]) -> str:
    """Give the page, with the notes on the data and how it was made."""
    style = files("preflearn.report").joinpath("page.css").read_text(encoding="utf-8")
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{_escaped(report.title)}</title>",
        f"<style>\n{style}</style>\n</head>\n<body>\n<main>",
        _element("h1", report.title),
        '<div class="finding">',
        *(_element("p", sentence) for sentence in report.finding),
        "</div>",
    ]
    for section in report.sections:
        lines += _section(section)
    if notes:
        lines += ["<h2>Notes on the data</h2>\n<ul>", *(_element("li", n) for n in notes), "</ul>"]
    if report.details:
        lines += _section(Section("The numbers", report.details))
    lines.append("<h2>How this was made</h2>\n<dl>")
    lines += [_element("dt", term) + _element("dd", value) for term, value in making.items()]
    return "\n".join([*lines, "</dl>\n</main>\n</body>\n</html>\n"])


def _escaped(text: object) -> str:
    return html.escape(printable(text))


def _element(tag: str, text: str, attributes: str = "") -> str:
    """Isolate each quoted right-to-left name, or it would reorder the text beside it."""
    pieces = re.split('("[^"]*")', text)
    inner = (_name(piece) if _is_right_to_left(piece) else _escaped(piece) for piece in pieces)
    return f"<{tag}{attributes}>{''.join(inner)}</{tag}>"


def _is_right_to_left(text: str) -> bool:
    return not text.isascii() and not {"R", "AL"}.isdisjoint(map(unicodedata.bidirectional, text))


def _name(name: object) -> str:
    return f"<bdi>{_escaped(name)}</bdi>"


def _section(section: Section) -> list[str]:
    return [_element("h2", section.heading), *map(_block, section.parts)]


def _block(part: Block) -> str:
    match part:
        case str():
            return _element("p", part)
        case TextTable():
            return _table(part)
        case Bars():
            kind, body = "bars", _bars(part)
        case Grid():
            kind, body = "grid", _grid(part)
        case Plot():
            source = f"data:image/svg+xml;base64,{base64.b64encode(_svg(part)).decode()}"
            kind, body = "plot", f'<img alt="Plot: {_escaped(part.caption)}" src="{source}">'
    return f'<figure class="{kind}">{_element("figcaption", part.caption)}\n{body}</figure>'


def _rows(rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"<tr>{''.join(cells)}</tr>" for cells in rows)


def _table(table: TextTable) -> str:
    kinds = {heading: "text" if heading in table.left else "number" for heading in table.columns}
    head = [_element("th", heading, f' class="{kind}"') for heading, kind in kinds.items()]
    columns = []
    for heading, cells in table.columns.items():
        attributes = f' class="{kinds[heading]}" data-label="{_escaped(heading)}"'
        columns.append([_element("td", cell, attributes) for cell in cells])
    layout = "wide" if len(head) > _MOST_NARROW_COLUMNS else "narrow"
    body = _rows(zip(*columns, strict=True))
    return f'<table class="{layout}"><thead>{_rows([head])}</thead>\n<tbody>{body}</tbody></table>'


def _bars(bars: Bars) -> str:
    places = np.array([bars.value, bars.low, bars.high], dtype=np.float64)
    finite = places[np.isfinite(places)]
    # The margins leave room for a dot at either end.
    places = np.clip(2 + 96 * (places - finite.min()) / (np.ptp(finite) or 1), 0, 100)
    rows = []
    for name, (value, low, high), text in zip(bars.names, places.T, bars.texts, strict=True):
        marks = f'<circle cx="{value:.1f}%" cy="7" r="4.5"/>'
        if not np.isnan(low):
            marks = f'<rect x="{low:.1f}%" width="{high - low:.1f}%" y="3" height="8"/>{marks}'
        picture = f'<td><svg aria-hidden="true">{marks}</svg></td>'
        rows.append([f"<th>{_name(name)}</th>", picture, _element("td", text)])
    return f"<table>{_rows(rows)}</table>"


def _grid(grid: Grid) -> str:
    head = ["<th></th>", *(f"<td>{column + 1}</td>" for column in range(grid.shade.shape[1]))]
    rows = []
    for at, name in enumerate(grid.names):
        number = f"{at + 1}. " if grid.numbers_rows else ""
        cells = map(_shaded, grid.texts[at], grid.shade[at])
        rows.append([f"<th>{number}{_name(name)}</th>", *cells])
    return f"<table><thead>{_rows([head])}</thead>\n<tbody>{_rows(rows)}</tbody></table>"


def _shaded(text: str, shade: float) -> str:
    colour = f"rgb(var(--{'up' if shade > 0 else 'down'}) / {abs(shade) / 2:.2f})"
    return _element("td", text, f' style="background:{colour}"')


def _svg(plot: Plot) -> bytes:
    """Draw with text left as text, so that the reader's browser finds a font for any script."""
    drawn = io.BytesIO()
    settings = {"svg.fonttype": "none", "svg.hashsalt": "preflearn"}
    with rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(_PLOT_INCHES, plot.height), layout="constrained")
        plot.draw(ax=figure.add_subplot())
        undated = dict.fromkeys(("Date", "Creator"))
        figure.savefig(drawn, format="svg", transparent=True, metadata=undated)
    return drawn.getvalue()
