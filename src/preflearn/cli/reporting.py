"""Writing a command's `--plot`, and its `--report` with the run's notes and how to repeat it."""

import shlex
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from preflearn import __version__
from preflearn.cli.output import ending_of, note, notes_so_far
from preflearn.files.atomic import replacing

if TYPE_CHECKING:
    from preflearn.report.parts import Report

#: Flags that say where results go or where the work runs, and so do not change what is found.
_INCIDENTAL = ("format", "output", "save", "report", "plot", "jobs", "scheduler")


def write_report(path: Path, report: "Report", model: Any = None) -> None:
    from preflearn.report.page import render

    making = {"Command": _command_line(), "Version": f"preflearn {__version__}"}
    if model is not None:
        options = model.get_params(deep=False)
        shown = (
            f"{name}={value!r}" if isinstance(value, str | float | int | None) else f"{name}=..."
            for name, value in options.items()
            if name not in ("n_jobs", "verbose")
        )
        making["Model"] = f"{type(model).__name__}({', '.join(shown)})"
    page = render(report, notes=notes_so_far(), making=making)
    with replacing(path) as stream:
        stream.write(page.encode())


def write_plot(path: Path, draw: Callable[..., Any], *arguments: Any) -> None:
    """Save the axes that `draw(*arguments)` gives, in the form that the name implies."""
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    form = ending_of(path)
    # Text stays text in SVG, so that the viewer finds a font for any script.
    settings: Any = {"svg.fonttype": "none"}
    with pyplot.rc_context(settings), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        figure = draw(*arguments).figure
        with replacing(path) as stream:
            figure.savefig(stream, format=form, dpi=200)
        pyplot.close(figure)
    for message in (str(warning.message) for warning in caught):
        if not message.startswith(("Glyph", "Matplotlib currently does not support")):
            note(message)
        elif form != "svg":
            note(
                "No font here can draw some of the plot's names. Write .svg, or install Noto fonts."
            )


def _command_line() -> str:
    context = click.get_current_context()
    words = ["preflearn", str(context.info_name)]
    for param in context.command.params:
        name = str(param.name)
        typed = context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE
        if not typed or name in _INCIDENTAL:
            continue
        value = context.params[name]
        if not isinstance(param, click.Option):
            words.append(str(value))
        elif param.is_flag:
            words.append((param.opts if value else param.secondary_opts)[-1])
        else:
            for each in value if param.multiple else [value]:
                words += [param.opts[-1], str(each)]
    return shlex.join(words)
