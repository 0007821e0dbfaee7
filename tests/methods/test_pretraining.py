import math

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from am3_tf.methods.muon import Muon, orthogonal
from am3_tf.methods.pretraining import dense_classification
from am3_tf.records.reader import Split
from tests.helpers import tiny_method


def by_svd(x):
    left, values, right = np.linalg.svd(x.astype(float), full_matrices=False)
    values /= np.sum(values**4) ** 0.25
    for _ in range(5):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    return (left * values) @ right


@given(st.integers(1, 30), st.integers(1, 30), st.sampled_from([1e-4, 1, 1e3]))
def test_newton_schulz_acts_on_the_singular_values_alone(rows, columns, scale):
    x = scale * np.random.default_rng([rows, columns]).standard_normal((rows, columns), np.float32)
    result = orthogonal(keras.ops.convert_to_tensor(x)).numpy()
    np.testing.assert_allclose(result, by_svd(x), atol=5e-3)
    assert 0.65 < np.linalg.norm(result, 2) < 1.25


def test_a_gradient_of_zero_takes_no_step():
    assert not np.any(orthogonal(keras.ops.zeros((5, 3))))


def test_two_steps_of_muon():
    random = np.random.default_rng(0)
    start, first, second = random.standard_normal((3, 3, 3, 2, 4), np.float32)
    kernel, bias, muon = keras.Variable(start), keras.Variable([1.0]), Muon(momentum=0.5)
    muon.learning_rate.assign(0.1)
    for gradient, slope in ((first, 2.0), (second, -2.0)):
        muon.apply([keras.ops.array(gradient), keras.ops.array([slope])], [kernel, bias])

    expected = start
    for ahead in (0.75 * first, 0.75 * second + 0.125 * first):
        step = by_svd(ahead.reshape(18, 4)).reshape(start.shape)
        expected = 2 * expected / np.linalg.norm(expected) - 0.1 * step
    np.testing.assert_allclose(kernel, expected, atol=1e-4)
    assert bias.numpy()[0] == pytest.approx(1 - 0.025 * (0.75 - 0.625), abs=1e-5)


def test_the_dense_loss_is_the_mean_over_places():
    logits = keras.ops.log(np.float32([[[[1, 3], [1, 1]]], [[[9, 1], [9, 1]]]]))
    metrics = dense_classification(logits, keras.ops.array([1, 1]))
    assert float(metrics["loss"]) == pytest.approx(-math.log(0.75 * 0.5 * 0.1 * 0.1) / 4)
    assert float(metrics["accuracy"]) == 50


def test_the_stages_follow_each_other_and_the_last_leaves_the_backbone_alone(data):
    small, large, head = tiny_method("fast_am3_protonets").objectives(Split(data, "train"))
    assert [list(stage.steps) for stage in (small, large, head)] == [[0, 1], [2, 3], [4, 5, 6, 7]]
    assert (small.feed.size, large.feed.size, small.optimizer) == (8, 12, large.optimizer)
    assert [large.rate(step) for step in (1, 2, 3)] == pytest.approx([0.015, 0.01, 0.005])
    assert {variable.name for variable in head.variables} == {"h", "log_gain"}
