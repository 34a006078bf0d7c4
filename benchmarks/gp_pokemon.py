"""Train on the first 2,000 Pokémon battles and predict the last 5,000.

python -m benchmarks.gp_pokemon
"""

import numpy as np
import polars as pl

import preflearn
from benchmarks.harness import DATA, print_table, timed


def battles():
    folder = DATA / "real" / "features"
    stats, fights = (pl.read_csv(folder / f"pokemon_{name}.csv") for name in ("stats", "combats"))
    first, second, winner = fights.to_numpy().T
    features = stats.drop("#", "Name")
    return preflearn.Comparisons(
        first, second, winner == first, items=stats["#"], features=features
    )


def rows(votes):
    train, test = votes[:2000], votes[-5000:]
    for likelihood in ("probit", "robust"):
        model = preflearn.PreferenceGP(likelihood=likelihood)
        seconds, _ = timed(lambda model=model: model.fit(train))
        loss = -np.log(model.predict_proba(test)[np.arange(len(test)), test.outcome.astype(int)])
        top = model.relevance_.argmax()
        feature = f"{votes.features.columns[top]} ({model.relevance_[top]:.2f})"
        yield likelihood, len(train), model.score(test), loss.mean(), feature, seconds
    seconds, _ = timed(lambda: preflearn.PreferenceGP().fit(votes).ranking())
    yield "probit, with the ranking", len(votes), "", "", "", seconds


if __name__ == "__main__":
    header = ["Likelihood", "Battles", "Accuracy", "Log loss", "Most relevant", "Seconds"]
    print_table(header, rows(battles()))
