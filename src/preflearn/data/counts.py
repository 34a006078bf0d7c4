"""The limit on weights, for work that treats them as exact counts of votes."""

from preflearn.data.comparisons import Comparisons
from preflearn.errors import PreferenceDataError

#: Beyond this, rounding in a log likelihood nears the part of a single vote.
_MOST_VOTES = 1e12


def check_countable(votes: Comparisons, what: str) -> None:
    """Refuse `what`, a phrase that starts a sentence, if the votes are too many to count."""
    if (total := votes.weight.sum()) > _MOST_VOTES:
        raise PreferenceDataError(
            f"{what} takes at most {_MOST_VOTES:,.0f} votes, but the weights add up to "
            f"{total:.3g}. Check the counts, or scale them down."
        )
