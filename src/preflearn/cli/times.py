"""What the commands do about rows that are dated."""

import shlex
from typing import TYPE_CHECKING

from preflearn.cli.output import note
from preflearn.support.text import quoted

if TYPE_CHECKING:
    from preflearn.data.comparisons import Comparisons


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
