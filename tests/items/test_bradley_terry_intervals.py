"""Fits and errors against published values, other libraries, and brute force."""

import choix
import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit
from shorthand import by_item, votes

from preflearn import BradleyTerry, Comparisons, read_comparisons
from preflearn.data.comparisons import rows_of
from preflearn.datasets import make_comparisons
from preflearn.inference.likelihoods.davidson import Davidson
from preflearn.inference.likelihoods.sigmoid import Logistic, Probit
from preflearn.inference.observations.sites import JointSites
from preflearn.inference.observations.votes import VoteModel, Votes
from preflearn.inference.priors import scores


def published(data, file, reference, **options):
    model = BradleyTerry(prior_scale=None, **options).fit(read_comparisons(data / "real" / file))
    ranking = model.ranking(reference=reference)
    return model, by_item(ranking), by_item(ranking, "std")


def in_order(values, names):
    return [values[name] for name in names.split(", ")]


def test_citations(data):
    _, score, _ = published(data, "counts/citations.csv", "Biometrika")
    expected = [-2.9491, -0.4796, 0.2690]
    assert in_order(score, "Comm Statist, JASA, JRSS-B") == pytest.approx(expected, abs=1e-4)


def test_baseball(data):
    teams = "Boston, Cleveland, Detroit, Milwaukee, New York, Toronto"
    _, score, std = published(data, "counts/baseball.csv", "Baltimore", order_effect=False)
    expected = [1.1077, 0.6839, 1.4364, 1.5814, 1.2476, 1.2945]
    assert in_order(score, teams) == pytest.approx(expected, abs=1e-4)
    expected = [0.3339, 0.3319, 0.3396, 0.3433, 0.3359, 0.3367]
    assert in_order(std, teams) == pytest.approx(expected, abs=1e-4)
    model, score, _ = published(data, "counts/baseball.csv", "Baltimore")
    expected = [1.1438, 0.7047, 1.4754, 1.6196, 1.2813, 1.3271]
    assert in_order(score, teams) == pytest.approx(expected, abs=1e-4)
    home = model.order_effect_, model.order_effect_std_
    assert home == pytest.approx((0.3023, 0.1309), abs=1e-4)


def test_pudding(data):
    model, score, _ = published(data, "counts/pudding.csv", "1", ties="davidson")
    expected = [0.2202, 0.1530, 0.1753, 0.1339, 0.3771]
    assert in_order(score, "2, 3, 4, 5, 6") == pytest.approx(expected, abs=3e-4)
    assert np.log(model.tie_parameter_) == pytest.approx(-0.2919, abs=3e-4)


def test_german_parties(data):
    _, score, _ = published(data, "judges/germanparties2009.csv", "FDP")
    expected = [-0.3756, -0.6161, 1.1858, 0.8131, 0.1756]
    assert in_order(score, "none, Linke, Gruene, SPD, CDU/CSU") == pytest.approx(expected, abs=1e-4)


def test_llmfao_agrees_with_evalica(data):
    _, score, _ = published(data, "arena/llmfao_crowd-comparisons.csv", None, order_effect=False)
    golden = pl.read_csv(data / "real/reference/llmfao-golden.csv").filter(
        algorithm="bradley_terry"
    )
    worth = np.exp([score[item] for item in golden["item"]])
    assert worth / worth.sum() == pytest.approx(golden["score"].to_numpy(), abs=1e-5)


@pytest.mark.parametrize("file", ["00024-00000001.soc", "00024-00000004.soc"])
def test_dots_come_out_in_their_true_order(data, file):
    ranking = BradleyTerry().fit(read_comparisons(data / "real/preflib" / file)).ranking()
    assert ranking.items.tolist() == sorted(ranking.items, key=int)


def test_the_mode_is_that_of_choix():
    field = make_comparisons(12, 400, likelihood="logistic", random_state=0)
    pairs = np.column_stack([field.first, field.second])
    pairs = np.where(field.outcome[:, None] == 1, pairs, pairs[:, ::-1])
    theirs = choix.opt_pairwise(12, pairs.tolist(), alpha=1 / (2 * 1.5**2), tol=1e-10)
    ours = BradleyTerry(prior_scale=1.5, order_effect=False).fit(field).predict_utility()
    assert ours == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize("link", [Logistic(), Probit(), Davidson()])
def test_derivatives_by_finite_differences(link):
    rng = np.random.default_rng(0)
    field = votes("A>B x3, B>A, C=B x2, C>A, A=C, B>C", ordered=True, covariates=rng.random((9, 2)))
    sites = Votes.of(VoteModel(link, order_effect=True), rows_of(field), 3).sites()
    latent = rng.normal(size=3 + len(sites.effects))
    local = JointSites(sites).expand(latent)
    for step, slope in zip(np.eye(len(latent)), local.gradient, strict=True):
        up, down = (JointSites(sites).expand(latent + size * step) for size in (1e-5, -1e-5))
        assert (up.log_likelihood - down.log_likelihood) / 2e-5 == pytest.approx(slope, abs=1e-7)
        change = (down.gradient - up.gradient) / 2e-5
        assert change == pytest.approx(local.curvature.times(step), abs=1e-7)


def test_the_third_derivative_of_davidson():
    z, rest = np.linspace(-6, 6, 7), (np.full(7, 0.3), np.full(7, 2.0))
    up, at, down = (Davidson(0.7).derivatives(z + step, *rest) for step in (1e-5, 0, -1e-5))
    assert at.precision_slope == pytest.approx((up.precision - down.precision) / 2e-5, abs=1e-8)


def test_thin_data_gives_the_true_posterior_moments():
    model = BradleyTerry(prior_scale=2).fit(votes("A>B x2, B>C, A>C"))
    draws = np.random.default_rng(0).normal(0, 2, (400_000, 3))
    a, b, c = (draws - draws.mean(axis=1, keepdims=True)).T
    weight = expit(a - b) ** 2 * expit(b - c) * expit(a - c)
    mean = np.average([a, b, c], axis=1, weights=weight)
    std = np.sqrt(np.average(np.square([a, b, c]), axis=1, weights=weight) - mean**2)
    assert np.array(model.predict_utility(return_std=True)) == pytest.approx(
        np.array([mean, std]), abs=0.03
    )
    assert model.log_evidence_ == pytest.approx(np.log(weight.mean()), abs=0.02)


@pytest.mark.parametrize("n_votes", [60, 1500])
def test_the_learned_scale_has_the_most_evidence(n_votes):
    field = make_comparisons(20, n_votes, noise=0.5, likelihood="logistic", random_state=0)
    model = BradleyTerry(order_effect=False)
    scales = model.fit(field).prior_scale_ * np.array([0.9, 1, 1.1])
    evidence = [model.set_params(prior_scale=scale).fit(field).log_evidence_ for scale in scales]
    assert np.argmax(evidence - np.log(scales) ** 2 / 2) == 1


def test_local_variances_change_a_thin_fit_little(monkeypatch):
    field = make_comparisons(150, 300, likelihood="logistic", random_state=0)
    exact = BradleyTerry().fit(field).predict_utility(return_std=True)
    monkeypatch.setattr(scores, "MOST_EXACT_IN_STEPS", 0)
    local = BradleyTerry().fit(field).predict_utility(return_std=True)
    assert np.array(local) == pytest.approx(np.array(exact), abs=0.05)


def graph(shape, size, rng):
    first = rng.integers(size, size={"thin": 2, "chain": 60}.get(shape, 25) * size)
    step = rng.integers(1, {"band": 12, "chain": 2}.get(shape, size), len(first))
    second = (first + step) % size
    if shape == "skewed":
        second = (size * rng.random(len(first)) ** 4).astype(int)
    if shape == "islands":
        second = np.where(first < 9, first // 3 * 3 + (first + 1) % 3, np.maximum(second, 9))
    return first[first != second], second[first != second]


@pytest.mark.parametrize(
    "shape",
    ["even", "thin", "skewed", "band", "islands", pytest.param("chain", marks=pytest.mark.slow)],
)
@pytest.mark.slow
def test_sampled_errors_are_within_five_percent(shape, monkeypatch):
    rng, size = np.random.default_rng(0), 400
    (first, second), utility = graph(shape, size, rng), rng.normal(size=size)
    won = utility[first] - utility[second] + rng.logistic(size=len(first)) > 0
    field = Comparisons(first, second, won, items=range(size))
    exact = BradleyTerry(prior_scale=1).fit(field)
    wanted = [exact.ranking(reference=reference).std for reference in (None, 20)]
    product = exact._posterior().covariance_times(np.eye(size, 2))
    monkeypatch.setattr(scores, "MOST_EXACT", 0)
    model = BradleyTerry(prior_scale=1).fit(field)
    assert "within 5%" in model.ranking().notes[-1]
    assert model.ranking().std == pytest.approx(wanted[0], rel=0.05)
    assert model.ranking(reference=20).std == pytest.approx(wanted[1], rel=0.1)
    assert model._posterior().covariance_times(np.eye(size, 2)) == pytest.approx(product, abs=1e-5)
    draws = model.sample_utility(n_draws=2000, random_state=0)
    assert draws.std(axis=0) == pytest.approx(model.predict_utility(return_std=True)[1], rel=0.1)
    assert model.log_evidence_ == pytest.approx(exact.log_evidence_, rel=0.01)


@pytest.mark.parametrize("reference", [None, 3])
@pytest.mark.parametrize("most_exact", [2000, 0])
def test_copies_within_a_group_add_nothing(reference, most_exact, monkeypatch):
    monkeypatch.setattr(scores, "MOST_EXACT", most_exact)
    once = make_comparisons(40, 3000, likelihood="logistic", random_state=0)
    copied = Comparisons(once.first, once.second, once.outcome, weight=9, group=range(3000))
    plain, grouped = (
        BradleyTerry(prior_scale=None).fit(data).ranking(reference=reference)
        for data in (once, copied)
    )
    assert grouped.score == pytest.approx(plain.score, abs=1e-6)
    assert grouped.std == pytest.approx(plain.std, rel=0.2)


def test_many_groups_give_the_textbook_sandwich():
    rng = np.random.default_rng(0)
    group, first = rng.integers(150, size=6000), rng.integers(4, size=6000)
    second, taste = (first + rng.integers(1, 4, 6000)) % 4, rng.normal(size=(150, 4))
    won = taste[group, first] - taste[group, second] + rng.logistic(size=6000) > 0
    model = BradleyTerry(prior_scale=None).fit(Comparisons(first, second, won, group=group))
    design = (np.eye(4)[first] - np.eye(4)[second])[:, 1:]
    score = model.predict_utility()
    chance = expit(score[first] - score[second])
    bread = np.linalg.inv(design.T * chance * (1 - chance) @ design)
    sums = np.eye(150)[group].T @ (design * (won - chance)[:, None])
    std = by_item(model.ranking(reference=0), "std")
    sandwich = np.sqrt(np.diag(bread @ sums.T @ sums @ bread))
    assert [std[1], std[2], std[3]] == pytest.approx(sandwich, rel=0.03)
    assert model.predict_utility(return_std=True)[1][model.ranking().items] == pytest.approx(
        model.ranking().std
    )


@pytest.mark.parametrize("n_groups", [1, 2, 5])
def test_few_groups_never_narrow_an_interval(n_groups):
    text = "A>B x10, B>C x6, C>B x4"
    plain = BradleyTerry().fit(votes(text)).ranking()
    grouped = BradleyTerry().fit(votes(text, group=np.arange(20) % n_groups)).ranking()
    assert grouped.score == pytest.approx(plain.score)
    assert (grouped.high - grouped.low >= plain.high - plain.low - 1e-9).all()
    assert "group" in " ".join(grouped.notes)


def test_three_rankings_are_not_45_votes():
    ranked = Comparisons.from_rankings([list("ABCDEF"), list("BADCFE"), list("CAEBDF")])
    loose = Comparisons(ranked.first, ranked.second)
    honest, naive = (BradleyTerry(prior_scale=2).fit(data).ranking() for data in (ranked, loose))
    assert "3 rankings" in " ".join(honest.notes)
    assert (honest.std > 1.1 * naive.std).all()


def test_a_weighted_ranking_is_so_many_copies():
    orders, weight = [list("ABCD"), list("BADC"), list("CAB")], [5, 3, 4]
    copies = [order for order, times in zip(orders, weight, strict=True) for _ in range(times)]
    weighted = BradleyTerry().fit(Comparisons.from_rankings(orders, weight=weight)).ranking()
    copied = BradleyTerry().fit(Comparisons.from_rankings(copies)).ranking()
    assert weighted.std == pytest.approx(copied.std)


def test_partial_fit_joins_groups_by_name():
    field = make_comparisons(6, 300, random_state=0)
    grouped = Comparisons(field.first, field.second, field.outcome, group=np.arange(300) // 35)
    whole = BradleyTerry(prior_scale=1).fit(grouped).ranking()
    model = BradleyTerry(prior_scale=1)
    for part in (grouped[150:250], grouped[:150], grouped[250:]):
        model.partial_fit(part)
    assert model.ranking().high == pytest.approx(whole.high)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("length", "n_lists", "least"), [(2, 2500, 0.93), (5, 250, 0.93), (2, 100, 0.9)]
)
def test_coverage(length, n_lists, least):
    rng, z = np.random.default_rng(0), []
    for _ in range(50):
        utility = rng.normal(size=50)
        chosen = np.argsort(rng.random((n_lists, 50)), axis=1)[:, :length]
        order = np.argsort(-utility[chosen] - rng.gumbel(size=chosen.shape), axis=1)
        ranked = Comparisons.from_rankings(np.take_along_axis(chosen, order, 1), items=range(50))
        score, std = BradleyTerry().fit(ranked).predict_utility(return_std=True)
        z.append((score - utility + utility.mean()) / std)
    assert least <= np.mean(np.abs(z) < stats.norm.ppf(0.975)) <= 0.97
