"""What the two models share: predictions from many draws, and notes on the votes."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from preflearn.data.comparisons import Comparisons
from preflearn.errors import PreferenceDataError
from preflearn.item_model import count_comparisons
from preflearn.support.arrays import Floats, Ints
from preflearn.support.text import counted, listed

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
    used = votes.weight > 0
    if not used.any():
        raise PreferenceDataError(
            "There are no comparisons of any weight, so nothing can be found."
        )
    notes = []
    seen, size = count_comparisons(votes) > 0, len(votes.items)
    if not seen.all():
        notes.append(f"Never compared, so nothing is known of them: {listed(votes.names[~seen])}.")
    met = (votes.weight[used], (votes.first_index[used], votes.second_index[used]))
    _, island = connected_components(sparse.coo_array(met, shape=(size, size)), directed=False)
    _, first = np.unique(island[seen], return_index=True)
    if len(first) > 1:
        notes.append(
            f"The items form {counted(len(first), 'island')} that were never compared with each "
            f"other, so the order between them is unknown: those of "
            f"{listed(votes.names[seen][first])}."
        )
    if votes.group is not None:
        notes.append("This model does not use the votes' groups: its intervals may be too narrow.")
    return tuple(notes)
