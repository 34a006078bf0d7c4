import numpy as np
import pytest
from scipy import sparse

from preflearn.inference.numerics import linalg


@pytest.mark.parametrize("size", [0, 1, 64, 150, 151])
def test_the_inverse_and_the_determinant(size, monkeypatch):
    monkeypatch.setattr(linalg, "_MOST_SWEPT", 150)
    block = np.random.default_rng(0).normal(size=(size, size))
    matrix = block @ block.T + 1e-3 * np.eye(size)
    inverse = linalg.invert(matrix.copy())
    np.testing.assert_allclose(np.tril(inverse.lower), np.tril(np.linalg.inv(matrix)), atol=1e-7)
    assert inverse.log_determinant == pytest.approx(np.linalg.slogdet(matrix)[1])


def test_the_sweep_refuses_an_indefinite_matrix():
    with pytest.raises(np.linalg.LinAlgError):
        linalg.invert(np.eye(100) - 0.011)


@pytest.mark.parametrize("size", [5, 100])
@pytest.mark.parametrize("least", [0, -1])
def test_a_symmetric_root_leaves_out_only_the_negative_directions(size, least):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]
    values = np.r_[least, np.arange(size - 1)]
    root = linalg.symmetric_root(turn * values @ turn.T)
    np.testing.assert_allclose(root.T @ root, turn * np.maximum(values, 0) @ turn.T, atol=1e-8)


@pytest.mark.parametrize("shape", [(0, 3), (5, 3), (700, 300)])
def test_a_sandwich_in_bands_is_the_plain_product(shape):
    outer = sparse.random_array(shape, density=0.3, format="csr", rng=0)
    symmetric = linalg.gram(np.random.default_rng(0).normal(size=(4, shape[1])))
    expected = outer.toarray() @ symmetric @ outer.toarray().T
    np.testing.assert_allclose(linalg.sandwiched(outer, symmetric), expected, atol=1e-9)
