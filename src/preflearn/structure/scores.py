"""What the two choice models share: scores known through draws, and notes on the votes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from preflearn.data.comparisons import Comparisons
from preflearn.data.items import ItemTable
from preflearn.data.names import factorize
from preflearn.data.ranking import Ranking, build_ranking
from preflearn.errors import PreferenceDataError
from preflearn.item_model import ItemQuery, count_comparisons
from preflearn.support.arrays import Floats, Ints
from preflearn.support.options import check_between
from preflearn.support.text import counted, listed

_BLOCK_ENTRIES = 2_000_000


@dataclass(frozen=True, eq=False)
class Scores:
    """The fitted items' centred scores, `(n_draws, n)` draws of them, and a new item's prior.

    In each draw, a new item's score is normal about zero with the variance `new_variance`.
    """

    mean: Floats
    draws: Floats
    new_variance: Floats

    def ranking(self, table: ItemTable, level: float, origin: int | None, **fields: Any) -> Ranking:
        tail = (1 - check_between("level", level, 0, 1)) / 2
        score, draws = self.mean, self.draws
        if origin is not None:
            score, draws = score - score[origin], draws - draws[:, [origin]]
        low, high = np.quantile(draws, [tail, 1 - tail], axis=0)
        interval = (np.minimum(low, score), np.maximum(high, score))
        std = draws.std(axis=0)
        return build_ranking(
            table, score, std=std, interval=interval, draws=draws, level=level, **fields
        )

    def predict(self, query: ItemQuery, return_std: bool) -> Floats | tuple[Floats, Floats]:
        new = query.known < 0
        mean = np.where(new, 0.0, self.mean[query.known])
        if not return_std:
            return mean
        variance = np.where(new, self.new_variance.mean(), self.draws.var(axis=0)[query.known])
        return mean, np.sqrt(variance)

    def sample(self, query: ItemQuery, n_draws: int, rng: np.random.Generator) -> Floats:
        """Pick among the draws, repeating one only if more are asked for than there are."""
        rows = rng.choice(len(self.draws), n_draws, replace=n_draws > len(self.draws))
        own = np.sqrt(self.new_variance[rows, None]) * rng.normal(size=(n_draws, len(query.known)))
        return np.where(query.known < 0, own[:, query.identity], self.draws[rows][:, query.known])


def prior_items(features: Any, items: Any) -> tuple[int, Ints]:
    """Resolve `sample_utility`'s arguments before a fit: how many items, and which each name is."""
    if items is None:
        unused = "" if features is None else " This model does not use features."
        raise PreferenceDataError(f"Before fit, name the items to draw for with items=.{unused}")
    distinct, identity = factorize(items, "items")
    return len(distinct), identity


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
