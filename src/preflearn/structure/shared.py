"""What the two models share: predictions from many draws, and notes on the votes."""

from collections.abc import Callable

import numpy as np

from preflearn.data.comparisons import Comparisons
from preflearn.data.islands import island_notes
from preflearn.errors import PreferenceDataError
from preflearn.item_model import count_comparisons, islands_of
from preflearn.support.arrays import Floats, Ints
from preflearn.support.text import listed

_BLOCK_ENTRIES = 2_000_000


def in_blocks(
    chances: Callable[..., Floats], columns: list[Ints], width: int, *, mean: bool
) -> Floats:
    """Give `chances(*columns)`, or its mean over draws, working once on each distinct row.

    `width` is how many numbers the work on one row takes.
    """
    distinct, index = np.unique(np.column_stack(columns), axis=0, return_inverse=True)
    size = max(_BLOCK_ENTRIES // width, 1)
    blocks = (chances(*distinct[at : at + size].T) for at in range(0, max(len(distinct), 1), size))
    joined = np.concatenate([block.mean(axis=0) if mean else block for block in blocks], axis=-1)
    return joined[..., index.ravel()]


def notes_on(votes: Comparisons) -> tuple[str, ...]:
    """Refuse votes that hold nothing, and note what they cannot tell."""
    if not votes.weight.any():
        raise PreferenceDataError(
            "There are no comparisons of any weight, so nothing can be found."
        )
    counts = count_comparisons(votes)
    notes = island_notes(islands_of(votes), counts, votes.names)
    if not counts.all():
        notes.append(
            f"Never compared, so nothing is known of them: {listed(votes.names[counts == 0])}."
        )
    if votes.group is not None:
        notes.append("This model does not use the votes' groups: its intervals may be too narrow.")
    return tuple(notes)
