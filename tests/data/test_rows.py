"""The shortcuts that only long columns take, against plain ways of doing the same."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.sparse import csgraph, csr_array

from preflearn import BradleyTerry, Comparisons, PreferenceDataError
from preflearn.data import merging
from preflearn.data.comparisons import rows_of
from preflearn.data.islands import components
from preflearn.data.merging import merged
from preflearn.data.names import factorize
from preflearn.data.value_codes import number_values
from preflearn.inference.likelihoods.davidson import Davidson
from preflearn.inference.observations import sites as sites_module
from preflearn.inference.observations.design import Design, SiteCurvature
from preflearn.inference.observations.votes import VoteModel


def votes_with(covariates, n_items=4):
    rng, size = np.random.default_rng(0), len(covariates)
    first = rng.integers(n_items, size=size)
    second = (first + rng.integers(1, n_items, size)) % n_items
    outcome = (first - second) / n_items + covariates[:, 0] + rng.logistic(size=size) > 0
    return Comparisons(first, second, outcome, covariates=covariates)


def totals(rows):
    sign = np.sign(rows.second - rows.first)
    frame = pd.DataFrame(rows.covariates.values * sign[:, None] + 0.0, columns=["x", "y"])
    frame["low"], frame["high"] = np.sort([rows.first, rows.second], axis=0)
    wins = rows.weight * np.where(sign > 0, rows.outcome, 1 - rows.outcome)
    return frame.assign(n=rows.weight, wins=wins).groupby(["low", "high", "x", "y"]).sum()


@pytest.mark.parametrize("all_collide", [False, True])
def test_merging_by_covariates_keeps_the_totals_of_a_group_by(all_collide, monkeypatch):
    if all_collide:
        monkeypatch.setattr(merging, "_GOLDEN", np.uint64(0))
    rows = rows_of(votes_with(np.random.default_rng(1).integers(-1, 2, (2000, 2))))
    found = merged(rows, 4, "covariates")
    pd.testing.assert_frame_equal(totals(found), totals(rows))
    assert (len(found) == len(totals(rows))) != all_collide
    assert (np.diff(4 * found.first + found.second) >= 0).all()


@pytest.mark.parametrize("n_items", [8, 2000])
def test_products_over_runs_of_a_pair_are_those_of_the_matrix(n_items):
    rng = np.random.default_rng(0)
    first, second = np.divmod(np.sort(rng.integers(n_items, n_items**2 // 2, 12_000)), n_items)
    first, second = first[first != second], second[first != second]
    design, block = Design(n_items, first, second), rng.normal(size=(len(first), 2))
    matrix, latent, weight = design.matrix, rng.normal(size=n_items), block[:, 0] ** 2
    assert (design.runs is not None) == (n_items == 8)
    assert np.allclose(design.times(latent), matrix @ latent)
    assert np.allclose(design.transposed_times(block), matrix.T @ block)
    assert np.allclose(design.transposed_times(weight), matrix.T @ weight)
    whole = (matrix.T.multiply(weight) @ matrix).toarray()
    assert np.allclose(SiteCurvature(design, weight).dense(), whole)


def test_a_fit_that_starts_from_a_sample_ends_at_the_logistic_regression():
    votes = votes_with(np.random.default_rng(1).normal(size=(170_000, 2)))
    sides = np.eye(4)[votes.first_index] - np.eye(4)[votes.second_index]
    peer = sm.Logit(votes.outcome, np.hstack([votes.covariates, sides[:, 1:]])).fit(disp=0)
    effects = BradleyTerry(order_effect=False).fit(votes).effects_
    assert effects.effect == pytest.approx(peer.params[:2], abs=1e-4)
    assert effects.std == pytest.approx(peer.bse[:2], rel=1e-3)


@pytest.mark.parametrize("connection", ["weak", "strong"])
@pytest.mark.parametrize("bridge", [[], [(0, 9)], [(0, 9), (9, 0)]])
def test_components_that_one_edge_joins(connection, bridge):
    within = np.random.default_rng(0).integers(5, size=(2, 500, 2)) + np.reshape([0, 5], (2, 1, 1))
    start, end = np.insert(within.reshape(-1, 2), 1, np.reshape(bridge, (-1, 2)), axis=0).T
    graph = csr_array((np.ones(len(start)), (start, end)))
    expected = csgraph.connected_components(graph, connection=connection)[0]
    assert len(set(components(start, end, 10, connection))) == expected


@pytest.mark.parametrize("n_names", [30, 5000, 60_000])
@pytest.mark.parametrize("holder", [list, np.array])
def test_names_that_share_their_first_bytes_stay_apart(n_names, holder):
    rng = np.random.default_rng(0)
    stems = ["", "a", "abcdefg", "abcdefgh", "é" * 8, "x" * 31]
    names = ["", *stems, *(f"{stem}{k}" for k in range(n_names // 6) for stem in stems)]
    drawn = [names[at] for at in rng.integers(len(names), size=70_000)]
    column = drawn + ["abcdefgh"] * 20_000 + [""] * 10_000 + drawn[:10_000]
    distinct, codes = number_values(holder(column))
    assert distinct == list(dict.fromkeys(column))
    assert [distinct[code] for code in codes] == column


@pytest.mark.parametrize("by", [(), ("ordered",)])
@pytest.mark.parametrize("n_items", [5, 400])
def test_merging_a_long_column_keeps_the_totals_of_a_group_by(by, n_items):
    rng, size = np.random.default_rng(0), 70_000
    first = rng.integers(n_items, size=size)
    second = (first + rng.integers(1, n_items, size)) % n_items
    outcome, weight, ordered = rng.integers(3, size=(3, size)) / 2
    rows = rows_of(Comparisons(first, second, outcome, weight=weight, ordered=ordered > 0))
    kept = (first < second) | ((ordered > 0) & bool(by))
    expected = pd.DataFrame(
        {
            "first": np.where(kept, first, second),
            "second": np.where(kept, second, first),
            "ordered": (ordered > 0) & bool(by),
            "weight": weight,
            "wins": weight * np.where(kept, outcome, 1 - outcome),
            "tied": weight * (outcome == 0.5),
        }
    )
    expected = expected[weight > 0].groupby(["first", "second", "ordered"], as_index=False).sum()
    found = merged(rows, n_items, *by)
    sums = found.weight, found.weight * found.outcome, found.tied
    columns = np.column_stack([found.first, found.second, found.ordered, *sums])
    np.testing.assert_allclose(columns, expected.to_numpy(float))


def test_sites_in_blocks_expand_as_they_do_whole(monkeypatch):
    rng = np.random.default_rng(0)
    rows = rows_of(votes_with(rng.normal(size=(500, 2)), n_items=6))
    rows = replace(rows, outcome=np.where(rng.random(500) < 0.2, 0.5, rows.outcome))
    sites = VoteModel(Davidson(), order_effect=True).with_units_of(rows).sites(rows, 6)
    latent = rng.normal(size=10)
    whole = sites.jointly.expand(latent)
    monkeypatch.setattr(sites_module, "_BLOCK", 64)
    assert len(list(sites.in_blocks())) == 8
    parted = sites.jointly.expand(latent)
    assert parted.log_likelihood == pytest.approx(whole.log_likelihood)
    np.testing.assert_allclose(parted.gradient, whole.gradient)
    np.testing.assert_allclose(parted.curvature.dense(), whole.curvature.dense())


@pytest.mark.parametrize("last", ["late", 7, "\ud800", "tea\0", "long" * 20])
def test_a_long_list_of_names(last):
    names = ["tea", "milk", "7"] * 70_000 + [last]
    distinct, codes = factorize(names, "first")
    assert distinct[codes].tolist() == list(map(str, names))


@pytest.mark.parametrize("holder", [list, pl.Series])
def test_a_missing_name_in_a_long_column_is_refused(holder):
    names = ["tea", "milk"] * 110_000
    distinct, codes = factorize(holder(names), "first")
    assert distinct[codes].tolist() == names
    with pytest.raises(PreferenceDataError, match=r"220,?000"):
        factorize(holder([*names, None]), "first")
