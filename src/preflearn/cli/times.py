"""What the commands do about rows that are dated."""

import shlex
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import click

import preflearn
from preflearn.cli.flags import together
from preflearn.cli.help import Purpose, flags_for
from preflearn.cli.input_flags import time_flags
from preflearn.cli.output import note
from preflearn.cli.reporting import write_plot
from preflearn.errors import PreferenceDataError
from preflearn.support.text import quoted

if TYPE_CHECKING:
    from preflearn.data.comparisons import Comparisons
    from preflearn.report.parts import Report

over_time_flags = together(
    flags_for(Purpose.LAYOUT, time_flags),
    click.option(
        "--at", metavar="DATE", help="With --time: answer for this time, and not the last."
    ),
)


@dataclass(frozen=True)
class OverTime:
    """What a command adds for a `model` that follows time, and is asked about the time `at`."""

    model: Any
    at: Any

    @classmethod
    def of(cls, model: Any, votes: Any, at: str | None, date_order: str | None) -> Self | None:
        """Check `--at` before the fit. Give `None` for any other model."""
        from preflearn.files.dates import read_time

        times = getattr(votes, "time", None)
        if times is None or not hasattr(model, "history"):
            if at is not None:
                raise PreferenceDataError("--at needs --time COLUMN, and the dynamic model.")
            return None
        return cls(
            model,
            None if at is None else read_time(at, "--at", date_order, times.dtype.kind == "M"),
        )

    @cached_property
    def shown(self) -> Any:
        """The fitted model, answering for that time."""
        from preflearn.items.dynamic.model import model_at

        return model_at(self.model, self.at)

    def about(self) -> dict[str, Any]:
        from preflearn.items.dynamic.model import written_time

        return {"at": written_time(self.shown), "drift": self.model.drift_}

    def report(self, report: "Report", level: float) -> "Report":
        from preflearn.report.history import with_history

        return with_history(report, self.shown, level)

    def plot(self, path: Path, level: float) -> None:
        write_plot(path, partial(preflearn.plots.plot_history, level=level), self.shown)


def votes_to_hold_out(votes: "Comparisons", hold_out: str) -> "Comparisons":
    """Give a hold-out of time the file's dates. Of any other, say that it overlooks them."""
    import numpy as np

    from preflearn.data.comparisons import unused_dates_of, with_columns

    dates = unused_dates_of(votes)
    if hold_out == "time" and dates is not None:
        note(f"The times are those in {quoted(dates.column)}. --time names another column.")
        return with_columns(votes, time=dates.read(np.arange(len(votes))))
    if hold_out != "time" and (dates is not None or votes.time is not None):
        named = "" if dates is None else f" --time {shlex.quote(dates.column)}"
        note(
            "The rows are dated, and these folds mix past and future, which flatters a model if "
            f"strengths change. To test on later rows, give --hold-out time{named}."
        )
    return votes
