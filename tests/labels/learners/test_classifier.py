import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.tree import ExtraTreeClassifier
from twins.pair_by_pair import KINDS, examples, simulate

from preflearn import PairwiseRanker, PreferenceDataError

X = np.random.default_rng(0).exponential(size=(80, 3))
Y = simulate(X, "complete", np.random.default_rng(1))


def pairwise(classifier, X=X, Y=Y, weight=None, **options):
    return PairwiseRanker(classifier, **options).fit(X, Y, weight).predict_pairwise(X)


@pytest.mark.parametrize("kind", KINDS)
def test_each_clone_gets_its_pairs_rows_as_they_are(kind):
    preferences = simulate(X, kind, np.random.default_rng(1))
    ours = pairwise(MultinomialNB(), Y=preferences)
    for a, b, rows, won, weight in examples(preferences):
        theirs = MultinomialNB().fit(X[rows], won, weight).predict_proba(X)[:, 1]
        np.testing.assert_allclose(ours[:, a, b], theirs)


def test_a_classifier_without_probabilities_keeps_its_votes():
    _, _, rows, won, _ = next(examples(Y))
    votes = RidgeClassifier().fit(X[rows], won).predict(X)
    np.testing.assert_array_equal(pairwise(RidgeClassifier())[:, 0, 1] > 0.5, votes)


@pytest.mark.parametrize(
    "classifier", [KNeighborsClassifier(), make_pipeline(MaxAbsScaler(), GaussianNB())]
)
def test_weights_are_repeats_whether_or_not_the_classifier_takes_them(classifier):
    repeats = np.arange(80) % 3 + 1
    rows = np.repeat(np.arange(80), repeats)
    repeated = PairwiseRanker(classifier).fit(X[rows], Y[rows]).predict_pairwise(X)
    np.testing.assert_allclose(pairwise(classifier, weight=repeats), repeated, atol=1e-7)


def test_fractional_weights_that_cannot_be_heeded_are_refused():
    with pytest.raises(PreferenceDataError, match="takes no sample_weight"):
        pairwise(KNeighborsClassifier(), weight=np.full(80, 0.5))


def test_sparse_features_go_to_a_classifier_that_takes_them():
    thin = pairwise(LogisticRegression(), X=sparse.coo_array(X))
    np.testing.assert_allclose(thin, pairwise(LogisticRegression()), atol=1e-6)
    with pytest.raises(PreferenceDataError, match="needs dense features"):
        pairwise(GaussianNB(), X=sparse.coo_array(X))


def test_a_classifier_without_a_seed_gets_one():
    tree = ExtraTreeClassifier(max_depth=2)
    np.testing.assert_array_equal(pairwise(tree), pairwise(tree, n_jobs=2))
    assert not np.array_equal(pairwise(tree), pairwise(tree, random_state=1))
    assert tree.random_state is None


def test_a_failure_names_the_pair():
    with pytest.raises(PreferenceDataError, match='80 rows that compare "0" and "1": Negative'):
        pairwise(MultinomialNB(), X=-X)
