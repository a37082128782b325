"""The scorer's matrix products, against NumPy's."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hiddenranks.agents.networks import products
from hiddenranks.agents.networks.products import BLOCK, LANES, LINEAR, RECTIFIED, Matrix
from hiddenranks.envs.jit.decorators import entry

widths = st.integers(1, 13).map(lambda lanes: lanes * LANES)
shapes = st.tuples(st.integers(1, BLOCK), widths, widths)


@entry
def _multiply(inputs, rows, weights, start, out, floor):
    products.multiply(inputs, rows, weights, start, out, floor)


@entry
def _accumulate(errors, rows, inputs, totals):
    products.accumulate(errors, rows, inputs, totals)


def matrix(array):
    return Matrix(array.ravel(), array.shape[1], array.shape[1])


def sparse(rng, *shape):
    return (rng.standard_normal(shape) * (rng.random(shape) < 0.4)).astype(np.float32)


def multiplied(inputs, weights, biases, floor):
    out = np.empty((len(inputs), len(biases)), np.float32)
    start = Matrix(biases, 0, len(biases))
    _multiply(matrix(inputs), len(inputs), weights.ravel(), start, matrix(out), floor)
    return out


@given(shapes, st.sampled_from([LINEAR, RECTIFIED]))
def test_a_product_is_numpys_and_no_row_depends_on_its_neighbours(shape, floor):
    rows, depth, width = shape
    rng = np.random.default_rng(shape)
    inputs = sparse(rng, rows, depth)
    weights = sparse(rng, depth, width)
    biases = sparse(rng, width)
    found = multiplied(inputs, weights, biases, floor)
    assert np.allclose(found, np.maximum(biases + inputs @ weights, floor), atol=1e-4)
    assert np.array_equal(found[-1:], multiplied(inputs[-1:], weights, biases, floor))


@given(shapes)
def test_a_layers_gradient_is_added_to_what_was_there(shape):
    rows, depth, width = shape
    rng = np.random.default_rng(shape)
    inputs = sparse(rng, rows, depth)
    errors = sparse(rng, rows, width)
    totals = sparse(rng, width, depth)
    expected = totals + errors.T @ inputs
    _accumulate(matrix(errors), rows, matrix(inputs), totals.ravel())
    assert np.allclose(totals, expected, atol=1e-4)


def test_nan_is_not_passed_over_as_if_it_were_zero():
    ones = np.ones((LANES, LANES), np.float32)
    damaged = np.zeros((1, LANES), np.float32)
    damaged[0, 3] = np.nan
    assert np.isnan(multiplied(damaged, ones, ones[0], RECTIFIED)).all()
    _accumulate(matrix(damaged), 1, matrix(ones[:1].copy()), ones.ravel())
    assert np.isnan(ones).any(axis=1).tolist() == [unit == 3 for unit in range(LANES)]
