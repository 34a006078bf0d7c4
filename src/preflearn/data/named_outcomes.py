"""Outcomes given as members of an enum, whose numbers are codes and not shares."""

from enum import Enum
from typing import Any

from preflearn.errors import PreferenceDataError

#: evalica's `Winner` has X = 1, Y = 2 and Draw = 0.
_SHARES = {
    **dict.fromkeys(("x", "a", "first", "left", "home", "win", "won"), 1.0),
    **dict.fromkeys(("y", "b", "second", "right", "away", "loss", "lose", "lost"), 0.0),
    **dict.fromkeys(("draw", "tie"), 0.5),
}


def enums_as_shares(outcome: Any) -> Any:
    """Read enum members by their names, and leave any other outcomes as they are."""
    if isinstance(outcome, Enum):
        return _share(outcome)
    if not isinstance(outcome, list | tuple):
        is_objects = getattr(getattr(outcome, "dtype", None), "kind", "") == "O"
        if not is_objects or outcome.ndim != 1:
            return outcome
    if not any(issubclass(kind, Enum) for kind in set(map(type, outcome))):
        return outcome
    return [_share(value) if isinstance(value, Enum) else value for value in outcome]


def _share(member: Enum) -> float:
    if (share := _SHARES.get(str(member.name).lower())) is None:
        raise PreferenceDataError(
            f"The outcome {type(member).__name__}.{member.name} does not say which item won. Give "
            "the first item's share: 1 if it won, 0 if it lost, and 0.5 for a tie."
        )
    return share
